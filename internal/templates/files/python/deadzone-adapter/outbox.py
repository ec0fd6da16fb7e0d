"""A durable queue on SQLite, sent oldest first until the server gives a receipt."""
import contextlib
import email.utils
import http.client
import json
import os
import random
import socket
import sqlite3
import sys
import threading
import time
import urllib.parse
import uuid
from typing import Any


class Outbox:
    def __init__(self, dir: str, url: str, user: str, token: str, token_url: str, online: bool, timing: dict[str, int]):
        self.url, self.user, self.token, self.token_url, self.online = url, user, token, token_url, online
        self.shortest, self.longest = timing["retry_min_ms"] / 1000, timing["retry_max_ms"] / 1000
        self.timeout = timing["timeout_ms"] / 1000
        self.changed = threading.Condition()  # also guards db
        self.db = sqlite3.connect(os.path.join(dir, "outbox.db"), isolation_level=None, check_same_thread=False)
        self._sql("PRAGMA journal_mode = WAL")
        self._sql("CREATE TABLE IF NOT EXISTS writes (number INTEGER PRIMARY KEY, label, key, body, state)")
        threading.Thread(target=self._drain, daemon=True).start()

    def append(self, label: str, content: dict[str, Any]) -> None:
        """The key and the body are fixed here, so every attempt is the same, even after a restart."""
        key, body = str(uuid.uuid4()), json.dumps(content)
        with self.changed:
            self._sql("INSERT INTO writes VALUES (NULL, ?, ?, ?, 'pending')", label, key, body)
            self.changed.notify()

    def states(self) -> list[tuple[str, str]]:
        return self._sql("SELECT label, state FROM writes")

    def set_online(self, online: bool) -> None:
        with self.changed:
            self.online = online
            self.changed.notify()

    def _sql(self, statement: str, *values: object) -> list[Any]:
        with self.changed:
            return self.db.execute(statement, values).fetchall()

    def _oldest(self) -> list[tuple[int, str, str]]:
        if not self.online:
            return []
        return self._sql("SELECT number, key, body FROM writes WHERE state = 'pending' ORDER BY number LIMIT 1")

    def _drain(self) -> None:
        failures = 0
        while True:
            with self.changed:
                [(number, key, body)] = self.changed.wait_for(self._oldest)
            try:
                outcome, wait = self._attempt(key, body)
            except (OSError, ValueError, http.client.HTTPException) as error:
                print(f"write {number}: {error!r}", file=sys.stderr)
                outcome, wait = "retry", 0
            if outcome == "sent":
                self._sql("DELETE FROM writes WHERE number = ?", number)
            elif outcome == "rejected":
                self._sql("UPDATE writes SET state = 'rejected' WHERE number = ?", number)
            else:
                time.sleep(max(wait, min(self.longest, self.shortest * 2 ** min(failures, 20) * random.uniform(1, 2))))
            failures = failures + 1 if outcome == "retry" else 0

    def _attempt(self, key: str, body: str) -> tuple[str, float]:
        headers = {"Authorization": "Bearer " + self.token, "Idempotency-Key": key}
        reply, fields = self._post(self.url + "/v1/mutations", body, headers)
        # A Wi-Fi sign-in page answers 200 too, so only a receipt counts.
        if reply.status < 300 and fields.get("receipt"):
            return "sent", 0
        if reply.status == 401:
            self.token = self._post(self.token_url, json.dumps({"user": self.user}), {})[1].get("token", self.token)
        in_flight = reply.status == 409 and fields.get("type", "").endswith("/in-flight")
        if 400 <= reply.status < 500 and reply.status not in (401, 408, 425, 429) and not in_flight:
            return "rejected", 0
        return "retry", retry_after(reply.getheader("Retry-After", ""))

    def _post(self, url: str, body: str, headers: dict[str, str]) -> tuple[http.client.HTTPResponse, dict[str, Any]]:
        target = urllib.parse.urlsplit(url)
        connect = http.client.HTTPSConnection if target.scheme == "https" else http.client.HTTPConnection
        with contextlib.closing(connect(target.netloc, timeout=self.timeout)) as connection:
            connection.connect()
            # A socket's timeout starts again with every byte, so the whole reply needs a deadline of its own.
            deadline = threading.Timer(self.timeout, hang_up, [connection.sock])
            deadline.start()
            try:
                connection.request("POST", target.path, body.encode(), {"Content-Type": "application/json", **headers})
                reply = connection.getresponse()
                text = reply.read()
            finally:
                deadline.cancel()
        fields = json.loads(text) if "json" in reply.getheader("Content-Type", "") else None
        return reply, fields if isinstance(fields, dict) else {}


def hang_up(sock: socket.socket) -> None:
    with contextlib.suppress(OSError):
        sock.shutdown(socket.SHUT_RDWR)


def retry_after(value: str) -> float:
    if value.isdecimal():
        return int(value)
    date = email.utils.parsedate_tz(value)
    return email.utils.mktime_tz(date) - time.time() if date else 0
