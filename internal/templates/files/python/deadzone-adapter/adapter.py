"""Connects deadzone to a client, with one line of JSON each way. Put your own client in place of Outbox."""
import json
import sys
from typing import Any

from outbox import Outbox

Message = dict[str, Any]


class Adapter:
    def start(self, request: Message) -> Message:
        settings = ("dir", "url", "user", "token", "token_url", "online", "timing")
        self.outbox = Outbox(**{name: request[name] for name in settings})
        return {"name": "starter outbox", "can": ["auth", "network"]}

    def write(self, request: Message) -> None:
        """Return at the moment the user would be told that the write is accepted."""
        self.outbox.append(request["write"], {name: request[name] for name in ("entity", "type", "payload")})

    def status(self, request: Message) -> Message:
        writes = self.outbox.states()
        return {
            "pending": [label for label, state in writes if state == "pending"],
            "attention": [label for label, state in writes if state == "rejected"],
        }

    def network(self, request: Message) -> None:
        self.outbox.set_online(request["online"])


adapter = Adapter()
for line in sys.stdin:
    request = json.loads(line)
    try:
        reply = getattr(adapter, request["op"])(request) or {}
    except Exception as error:
        reply = {"error": repr(error)}
    print(json.dumps({"re": request["seq"], **reply}), flush=True)
