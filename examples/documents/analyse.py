"""Counts the terms of each chunk in a batch. A call to a model would go here."""

import re
import sys
from collections import Counter
from pathlib import Path

from worker import Json, serve

STOPWORDS = frozenset(Path("stopwords.txt").read_text(encoding="utf-8").split())


def terms(text: str) -> Counter[str]:
    return Counter(word for word in re.findall(r"\w+", text.lower()) if word not in STOPWORDS)


def analyse(calls: list[Json]) -> list[Json]:
    print(f"a batch of {len(calls)}", file=sys.stderr)
    return [{"properties": {"terms": terms(call["output"]["text"])}} for call in calls]


serve(analyse)
