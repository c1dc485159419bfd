"""The peers, each in memory, with an index on `value`, its default threads and its own dialect.

All are embedded: no server is started.
"""

import importlib
import os
import warnings
from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import Any, Protocol

from tables import Table

Params = dict[str, Any]
Execute = Callable[[Params], list[Any]]


class Database(Protocol):
    def prepare(self, key: str, cypher: str, example: Params) -> Execute:
        """The quickest way to run a question many times, and get all of its rows."""


SHORTEST_PATH = (
    "MATCH (a:Number {value: $source})-[p:AUGEND|ADDEND* SHORTEST 1..15]->"
    "(b:Number {value: $target}) RETURN length(p)"
)


def copy_in(execute: Callable[[str], object], nodes: Table, edges: list[Table]) -> None:
    """Loads one of the engines that have a schema. The primary key is the index."""

    def columns(table: Table) -> str:
        return "".join(f", {name} STRING" for name in table.properties)

    label = nodes.name
    execute(f"CREATE NODE TABLE {label}(value INT64{columns(nodes)}, PRIMARY KEY(value))")
    for table in edges:
        execute(f"CREATE REL TABLE {table.name}(FROM {label} TO {label}{columns(table)})")
    for table in [nodes, *edges]:
        execute(f'COPY {table.name} FROM "{table.path}" (header=true, delim=",")')


class Kuzu:
    """Kuzu, and LadybugDB, which continues it."""

    def __init__(self, package: str, nodes: Table, edges: list[Table]) -> None:
        module = importlib.import_module(package)
        self.connection = module.Connection(module.Database(":memory:"))
        copy_in(self.connection.execute, nodes, edges)

    def prepare(self, key: str, cypher: str, example: Params) -> Execute:
        if key == "shortest":
            cypher = SHORTEST_PATH
        elif key in ("ancestors", "hub-3", "hub-10"):
            # Visits each node once instead of listing every path, and gives the same count.
            cypher = cypher.replace("*1..", "* SHORTEST 1..").replace("DISTINCT a", "*")
        # Kuzu discourages preparing, but it is the faster way.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            statement = self.connection.prepare(cypher, example)
        execute = self.connection.execute
        return lambda params: execute(statement, params).get_all()


class NeuG:
    """Caches plans by their text. Even in memory, it keeps files in a temporary folder."""

    def __init__(self, nodes: Table, edges: list[Table]) -> None:
        os.environ["NEUG_DB_TMP_DIR"] = os.getcwd()
        import neug

        self.database = neug.Database(":memory:", checkpoint_on_close=False)
        self.connection = self.database.connect()
        copy_in(self.connection.execute, nodes, edges)

    def prepare(self, key: str, cypher: str, example: Params) -> Execute:
        if key == "shortest":
            cypher = SHORTEST_PATH
        cypher = cypher.replace("$batch", "CAST($batch, 'INT64[]')")
        mode = {"create": "insert", "unwind": "insert", "merge": "update"}.get(key, "read")
        execute = self.connection.execute
        return lambda params: list(execute(cypher, mode, params))


class KGLite:
    """Caches plans by their text."""

    def __init__(self, nodes: Table, edges: list[Table]) -> None:
        import kglite

        label = nodes.name
        ends = {
            "source_type": label,
            "source_id_field": "source",
            "target_type": label,
            "target_id_field": "target",
        }
        self.graph = kglite.from_records(
            {
                "nodes": [{"type": label, "id_field": "value", "records": list(nodes.records())}],
                "connections": [
                    {"type": table.name, "records": list(table.records()), **ends}
                    for table in edges
                ],
            }
        )
        self.graph.create_index(label, "value")

    def prepare(self, key: str, cypher: str, example: Params) -> Execute:
        execute = self.graph.cypher
        # Its guide recommends the parallel runtime for scans.
        parallel = key in ("scan", "top")
        return lambda params: execute(cypher, params=params, parallel=parallel).to_list()


class Lora:
    """LoraDB caches plans by their text."""

    BATCH = 50_000

    def __init__(self, nodes: Table, edges: list[Table]) -> None:
        import lora_python

        self.database = lora_python.Database.create()
        label = nodes.name
        self.database.execute(f"CREATE INDEX FOR (n:{label}) ON (n.value)")
        self.unwind(nodes, f"CREATE (:{label} {self.fields(nodes.keys + nodes.properties)})")
        for table in edges:
            self.unwind(
                table,
                "WITH row, row.source AS source, row.target AS target "
                f"MATCH (a:{label} {{value: source}}) MATCH (b:{label} {{value: target}}) "
                f"CREATE (a)-[:{table.name} {self.fields(table.properties)}]->(b)",
            )

    @staticmethod
    def fields(names: list[str]) -> str:
        return "{" + ", ".join(f"{name}: row.{name}" for name in names) + "}" if names else ""

    def unwind(self, table: Table, clauses: str) -> None:
        records = table.records()
        while batch := list(islice(records, self.BATCH)):
            self.database.execute(f"UNWIND $rows AS row {clauses}", {"rows": batch})

    def prepare(self, key: str, cypher: str, example: Params) -> Execute:
        if key == "shortest":
            # Twice as fast with both ends found first.
            cypher = (
                "MATCH (a:Number {value: $source}), (b:Number {value: $target}) "
                "MATCH p = shortestPath((a)-[:AUGEND|ADDEND*..15]->(b)) RETURN length(p)"
            )
        execute = self.database.execute
        return lambda params: execute(cypher, params)["rows"]


PEERS: dict[str, Callable[[Table, list[Table]], Database]] = {
    "ladybug": partial(Kuzu, "ladybug"),
    "kuzu": partial(Kuzu, "kuzu"),
    "neug": NeuG,
    "kglite": KGLite,
    "lora": Lora,
}
