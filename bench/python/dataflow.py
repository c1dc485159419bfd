"""Runs circuits of additions on Dask, Hamilton or joblib: `dataflow.py PEER FOLDER`.

The circuits arrive as JSON on standard input. The time and tally of each leave on standard output,
for the caller to check.
"""

import json
import sys
import time
from collections.abc import Callable
from inspect import Parameter, Signature
from types import ModuleType
from typing import Any, TypedDict


class Circuit(TypedDict):
    """Nodes are numbered with the leaves first; `outputs` has a `start` and an `end`."""

    leaves: list[int]
    sums: list[tuple[int, int]]
    outputs: dict[str, int]


Evaluate = Callable[[Circuit], int]

# A list, because appending is atomic and Dask calls from several threads.
additions: list[None] = []


def add(a: int, b: int) -> int:
    additions.append(None)
    return a + b


def outputs(circuit: Circuit) -> range:
    return range(circuit["outputs"]["start"], circuit["outputs"]["end"])


def start_dask(_folder: str) -> Evaluate:
    """The threaded scheduler on a plain task graph, which is cheaper than `delayed`."""
    from dask.task_spec import Task, TaskRef
    from dask.threaded import get

    def evaluate(circuit: Circuit) -> int:
        leaves = circuit["leaves"]

        def operand(node: int) -> Any:
            return leaves[node] if node < len(leaves) else TaskRef(f"n{node}")

        graph = {
            f"n{node}": Task(f"n{node}", add, operand(a), operand(b))
            for node, (a, b) in enumerate(circuit["sums"], len(leaves))
        }
        return int(sum(get(graph, [f"n{node}" for node in outputs(circuit)])))

    return evaluate


def start_hamilton(_folder: str) -> Evaluate:
    """The default driver, with no cache, on a module that has a plain function for each sum."""
    from hamilton.driver import Builder

    module = sys.modules["sums"] = ModuleType("sums")

    def define(name: str, a: str, b: str) -> None:
        def function(**operands: int) -> int:
            return add(operands[a], operands[b])

        parameters = [Parameter(operand, Parameter.KEYWORD_ONLY) for operand in (a, b)]
        vars(function)["__signature__"] = Signature(parameters)
        function.__annotations__ = {a: int, b: int, "return": int}
        function.__name__, function.__module__ = name, module.__name__
        setattr(module, name, function)

    def evaluate(circuit: Circuit) -> int:
        leaves = {f"n{node}": value for node, value in enumerate(circuit["leaves"])}
        for node, (a, b) in enumerate(circuit["sums"], len(leaves)):
            define(f"n{node}", f"n{a}", f"n{b}")
        driver = Builder().with_modules(module).build()
        wanted = [f"n{node}" for node in outputs(circuit)]
        return int(sum(driver.execute(wanted, inputs=leaves).values()))

    return evaluate


def start_joblib(folder: str) -> Evaluate:
    """`Memory` writes each result to a file, and does not wait for the disk."""
    from joblib import Memory

    cached_add = Memory(folder, verbose=0).cache(add)

    def evaluate(circuit: Circuit) -> int:
        values = list(circuit["leaves"])
        for a, b in circuit["sums"]:
            values.append(cached_add(values[a], values[b]))
        return sum(values[node] for node in outputs(circuit))

    return evaluate


def timed(evaluate: Evaluate, circuit: Circuit) -> dict[str, Any]:
    additions.clear()
    start = time.perf_counter()
    answer = evaluate(circuit)
    seconds = time.perf_counter() - start
    cached = max(len(circuit["sums"]) - len(additions), 0)
    tally = {"answer": answer, "computed": len(additions), "cached": cached}
    return {"seconds": seconds, "tally": tally}


def main() -> None:
    peer, folder = sys.argv[1:]
    starts = {"dask": start_dask, "hamilton": start_hamilton, "joblib": start_joblib}
    evaluate = starts[peer](folder)
    print(json.dumps([timed(evaluate, circuit) for circuit in json.load(sys.stdin)]))


if __name__ == "__main__":
    main()
