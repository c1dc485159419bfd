"""Expands a document into its paragraphs."""

import re
from pathlib import Path

from worker import Json, serve

# A paragraph's position goes on its relationship. On its node it would be part of the node's cache
# key, and a new paragraph would rerun all those below it.
EXPANSION = """
CREATE (summary:Summary)
FOREACH (at IN range(0, size($paragraphs) - 1) |
  CREATE (:Chunk {text: $paragraphs[at]})-[:PART_OF {position: at}]->(summary))
RETURN summary.text AS summary, summary.keywords AS keywords
"""


def split(call: Json) -> Json:
    file = call["output"]["file"]
    try:
        text = Path(file["local"]).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        return {"error": f"{file.get('path', 'the file')} is not UTF-8 text: {error}"}
    paragraphs = [" ".join(part.split()) for part in re.split(r"\n\s*\n", text) if part.strip()]
    return {"expand": {"expression": EXPANSION, "params": {"paragraphs": paragraphs}}}


serve(split)
