"""Puts questions to one graph database: `cypher.py PEER`.

The graph is in CSV files in the current folder, and the plan arrives as JSON on standard input.
Times and rows leave on standard output, for the caller to check.
"""

import gc
import json
import sys
import time
from decimal import Decimal
from typing import Any, TypedDict

from databases import PEERS, Database, Params
from tables import Table


class Question(TypedDict):
    key: str
    cypher: str
    kind: str
    cases: list[dict[str, Params]]


class Plan(TypedDict):
    label: str
    kinds: list[str]
    budget: float
    count_nodes: str
    questions: list[Question]


def plain(rows: list[Any]) -> list[list[Any]]:
    """Rows as lists of integers and text. NeuG answers a write with one empty row."""
    lists = (row.values() if isinstance(row, dict) else row for row in rows if row)
    return [[int(cell) if isinstance(cell, Decimal) else cell for cell in row] for row in lists]


def answer(database: Database, question: Question, plan: Plan) -> dict[str, Any]:
    def count_nodes() -> int:
        if question["kind"] != "write":
            return 0
        return int(plain(database.prepare("count", plan["count_nodes"], {})({}))[0][0])

    cases = [case["params"] for case in question["cases"]]
    execute = database.prepare(question["key"], question["cypher"], cases[0])
    before = count_nodes()
    runs: list[dict[str, Any]] = []
    spent = 0.0
    for params in cases:
        start = time.perf_counter()
        rows = execute(params)
        seconds = time.perf_counter() - start
        spent += seconds if runs else 0.0
        runs.append({"seconds": seconds, "rows": plain(rows)})
        if spent > plan["budget"]:
            break
    return {"runs": runs, "new_nodes": count_nodes() - before}


def attempt(database: Database, question: Question, plan: Plan) -> dict[str, Any]:
    """A statement that the peer refuses spoils only its own row."""
    try:
        return {"Ok": answer(database, question, plan)}
    except Exception as error:
        return {"Err": " ".join(str(error).split())}


def main() -> None:
    # Python's collector is no part of any peer, and is slow with millions of records about.
    gc.disable()
    plan: Plan = json.load(sys.stdin)
    database = PEERS[sys.argv[1]](Table(plan["label"]), [Table(kind) for kind in plan["kinds"]])
    print(json.dumps([attempt(database, question, plan) for question in plan["questions"]]))


if __name__ == "__main__":
    main()
