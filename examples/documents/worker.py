"""The loop that every command of this project runs."""

import json
import sys
from collections.abc import Callable
from typing import Any

Json = dict[str, Any]


def serve(answer: Callable[[Any], object]) -> None:
    for line in sys.stdin:
        print(json.dumps(answer(json.loads(line))), flush=True)
