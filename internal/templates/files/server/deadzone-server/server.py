"""A small server that applies each key once, to be replaced by yours.

The key, the request it came with, the effect and the reply all commit in one transaction.
"""
import contextlib
import json
import os
import sqlite3
import threading
import uuid
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Optional

USERS = {"Bearer test-ana": "ana", "Bearer test-ana-renewed": "ana", "Bearer test-ben": "ben"}
MAX_BODY = 1 << 20

connection = sqlite3.connect(os.path.join(os.environ["DEADZONE_DIR"], "server.db"), timeout=30, check_same_thread=False)
connection.execute("PRAGMA journal_mode = WAL")
turn = threading.Lock()


@contextlib.contextmanager
def transaction() -> Iterator[sqlite3.Connection]:
    """IMMEDIATE takes the write lock first, so a duplicate waits for its original, even in another process."""
    with turn, connection:
        connection.execute("BEGIN IMMEDIATE")
        yield connection


def create(user: str, key: str, path: str, body: bytes) -> Optional[str]:
    with transaction() as db:
        first = db.execute("SELECT path, body, id FROM keys WHERE user = ? AND key = ?", (user, key)).fetchone()
        if first:
            return str(first[2]) if first[:2] == (path, body) else None
        id = str(uuid.uuid4())
        db.execute("INSERT INTO keys VALUES (?, ?, ?, ?, ?)", (user, key, path, body, id))
        db.execute("INSERT INTO records VALUES (?, ?, ?, ?)", (id, user, path, body))
        return id


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        user, key = USERS.get(self.headers["Authorization"]), self.headers["Idempotency-Key"]
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or int(length) > MAX_BODY:
            return self.reply(413, {"title": f"The body needs a length of at most {MAX_BODY}."})
        body = self.rfile.read(int(length))
        if not user:
            return self.reply(401, {"title": "Unknown token."})
        if self.path not in ("/orders", "/refunds"):
            return self.reply(404, {"title": "No such operation."})
        if not key or len(body) < int(length):
            return self.reply(400, {"title": "A write needs an Idempotency-Key and a whole body."})
        id = create(user, key, self.path, body)
        if not id:
            return self.reply(422, {"title": "This key was used for another request."})
        self.reply(201, {"id": id}, Location=f"{self.path}/{id}")

    def do_GET(self) -> None:
        user = USERS.get(self.headers["Authorization"])
        if not user:
            return self.reply(401, {"title": "Unknown token."})
        if self.path != "/records":
            return self.reply(404, {"title": "No such list."})
        with transaction() as db:
            records = db.execute("SELECT id, body FROM records WHERE user = ? ORDER BY rowid", (user,)).fetchall()
        self.reply(200, [{"id": id, "body": body.decode(errors="replace")} for id, body in records])

    def reply(self, status: int, content: object, **headers: str) -> None:
        text = json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": str(len(text)), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text)


class Server(ThreadingHTTPServer):
    request_queue_size = 256  # the default of 5 would drop most of a burst


with transaction() as db:
    db.execute("CREATE TABLE IF NOT EXISTS keys (user, key, path, body, id, PRIMARY KEY (user, key))")
    db.execute("CREATE TABLE IF NOT EXISTS records (id, user, path, body)")
Server(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
