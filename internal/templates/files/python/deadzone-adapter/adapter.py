"""Connects deadzone to a client, with one line of JSON each way. Put your own client in place of Outbox."""
import json
import sys

from outbox import Outbox


class Adapter:
    def start(self, request):
        self.outbox = Outbox(**{name: request[name] for name in ("dir", "url", "user", "token", "token_url", "online", "timing")})
        return {"name": "starter outbox", "can": ["auth", "network"]}

    def write(self, request):
        """Return at the moment the user would be told that the write is accepted."""
        self.outbox.append(request["write"], {name: request[name] for name in ("entity", "type", "payload")})

    def status(self, request):
        writes = self.outbox.states()
        return {
            "pending": [label for label, state in writes if state == "pending"],
            "attention": [label for label, state in writes if state == "rejected"],
        }

    def network(self, request):
        self.outbox.set_online(request["online"])


adapter = Adapter()
for line in sys.stdin:
    request = json.loads(line)
    try:
        reply = getattr(adapter, request["op"])(request) or {}
    except Exception as error:
        reply = {"error": repr(error)}
    print(json.dumps({"re": request["seq"], **reply}), flush=True)
