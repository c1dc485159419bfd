"""The command that Cypherflow runs for each addition."""

import json
import sys

for line in sys.stdin:
    inputs = json.loads(line)["inputs"]
    value = inputs["left"][0]["a"]["value"] + inputs["right"][0]["b"]["value"]
    print(json.dumps({"properties": {"value": value}}), flush=True)
