"""Uses a demo that Tilt has started: smoke.py NAME HTTP_PORT BOLT_PORT [WORKER...]."""

import http.client
import json
import socket
import sys
import time

ORDERED = [{"stock": "32323", "quantity": 2}, {"stock": "39494", "quantity": 5}]
SUBMISSIONS = {
    # Its rows and counts follow the lockfile, so any will do.
    "audit": ("bench", None, None),
    "calculator": ("(2 + 3) * 4", [[20]], 5),
    "shop": ("3455", [["3455", "ibm", ORDERED, 320.0, True, []]], 2),
    "tictactoe": (
        '{"board": [1,1,0, 2,2,0, 0,0,0], "move": "X2"}',
        [[[1, 1, 1, 2, 2, 0, 0, 0, 0], "WIN_X"]],
        2,
    ),
}
BOLT_5_4 = bytes([0, 0, 4, 5])

name, http_port, bolt_port, *workers = sys.argv[1:]
expression, rows, tasks = SUBMISSIONS[name]

server = http.client.HTTPConnection("127.0.0.1", int(http_port), timeout=60)


def get(path):
    server.request("GET", path)
    return json.load(server.getresponse())


deadline = time.monotonic() + 60
while workers and [it["name"] for it in get("/v1/cluster")["members"] if it["offers"]] != workers:
    assert time.monotonic() < deadline, get("/v1/cluster")
    time.sleep(0.1)

for state in ["Computed", "Cached"]:
    body = json.dumps({"expression": expression})
    server.request("POST", "/v1/submissions", body, {"Content-Type": "application/json"})
    outcome = json.load(server.getresponse())
    assert outcome.get("status") == "Succeeded", outcome
    found = (outcome["rows"], outcome["counts"][state])
    assert found == (rows, tasks) if rows else all(found), outcome
    if workers and state == "Computed":
        ran = get(f"/v1/submissions/{outcome['id']}/tasks?state={state}")["tasks"]
        assert len(ran) == tasks and all(it["worker"] in workers for it in ran), ran

with socket.create_connection(("127.0.0.1", int(bolt_port)), timeout=60) as bolt:
    bolt.sendall(bytes.fromhex("6060B017") + BOLT_5_4 + bytes(12))
    assert bolt.recv(4, socket.MSG_WAITALL) == BOLT_5_4

print(f"{name} has answered")
