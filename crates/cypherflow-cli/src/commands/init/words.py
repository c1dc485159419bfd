"""Counts words. Each line of standard input is one call, and each line printed is its answer."""

import json
import sys
from collections import Counter

for line in sys.stdin:
    words = json.loads(line)["output"]["text"].lower().split()
    commonest = [word for word, _ in Counter(words).most_common(2)]
    print(json.dumps({"properties": {"words": len(words), "commonest": commonest}}), flush=True)
