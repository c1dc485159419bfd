"""The parser: a glob becomes a request for the summaries of its files."""

from worker import Json, serve

CYPHER = """
UNWIND files($glob) AS file
CREATE (doc:Document {file: file})
RETURN file.path AS path, doc.keywords AS keywords, doc.summary AS summary ORDER BY path
"""


def parse(request: Json) -> Json:
    return {"cypher": CYPHER, "params": {"glob": request["expression"]}}


serve(parse)
