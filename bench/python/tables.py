"""The CSV files that hold the graph."""

import csv
from collections.abc import Iterator
from pathlib import Path


class Table:
    """The nodes of one label, or the edges of one type: integer keys, then properties as text."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.path = Path(f"{name}.csv").resolve()
        with self.path.open() as file:
            columns = next(csv.reader(file))
        self.keys = ["source", "target"] if columns[0] == "source" else ["value"]
        self.properties = columns[len(self.keys) :]

    def records(self) -> Iterator[dict[str, int | str]]:
        with self.path.open() as file:
            for record in csv.DictReader(file):
                yield record | {key: int(record[key]) for key in self.keys}
