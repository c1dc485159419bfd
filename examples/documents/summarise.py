"""Picks a document's commonest terms, and the first sentence with the most of them."""

import re
from collections import Counter

from worker import Json, serve


def summarise(call: Json) -> Json:
    chunks = [match["chunk"] for match in call["inputs"]["chunks"]]
    terms: Counter[str] = Counter()
    for chunk in chunks:
        terms.update(chunk["terms"])
    keywords = [term for term, _ in terms.most_common(call["config"]["keywords"])]

    def score(sentence: str) -> int:
        return len(set(keywords) & set(re.findall(r"\w+", sentence.lower())))

    sentences = [part for chunk in chunks for part in re.split(r"(?<=[.!?]) ", chunk["text"])]
    return {"properties": {"text": max(sentences, key=score, default=""), "keywords": keywords}}


serve(summarise)
