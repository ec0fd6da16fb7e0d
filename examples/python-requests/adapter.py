"""requests, with urllib3's Retry. Each call gets a key, which its retries keep."""
import json
import sys
import uuid
from threading import Thread
from typing import Any

import requests
import urllib3

session = requests.Session()
states: dict[str, str] = {}
answer: dict[str, object]


def send(write: dict[str, Any]) -> None:
    body = {name: write[name] for name in ("entity", "type", "payload")}
    try:
        reply = session.post(start["url"] + "/v1/mutations", json=body, headers={"Idempotency-Key": str(uuid.uuid4())},
                             timeout=start["timing"]["timeout_ms"] / 1000)
        reply.raise_for_status()
        reply.json()
        states[write["write"]] = "sent"
    except requests.RequestException as error:
        print(repr(error), file=sys.stderr)
        states[write["write"]] = "attention"


for line in sys.stdin:
    request, answer = json.loads(line), {}
    if request["op"] == "start":
        start = request
        statuses = [408, 409, 425, 429, 500, 502, 503, 504]
        retry = urllib3.Retry(total=5, allowed_methods=["POST"], status_forcelist=statuses,
                              backoff_factor=start["timing"]["retry_min_ms"] / 1000)
        session.mount("http://", requests.adapters.HTTPAdapter(max_retries=retry))
        session.headers["Authorization"] = "Bearer " + start["token"]
        session.trust_env = False
        answer = {"name": f"requests {requests.__version__}, urllib3 {urllib3.__version__}"}
    elif request["op"] == "write":
        states[request["write"]] = "pending"
        Thread(target=send, args=[request], daemon=True).start()
    else:
        answer = {shown: [name for name in states if states[name] == shown] for shown in ("pending", "attention")}
    print(json.dumps({"re": request["seq"], **answer}), flush=True)
