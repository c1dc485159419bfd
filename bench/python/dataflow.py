"""Runs circuits of additions on a peer: `dataflow.py PEER FOLDER`.

The circuits arrive as JSON on standard input. The time and tally of each leave on standard output,
for the caller to check.
"""

import json
import operator
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from inspect import Parameter, Signature
from types import ModuleType
from typing import Any, TypedDict


class Circuit(TypedDict):
    """Nodes are numbered with the leaves first; `outputs` has a `start` and an `end`."""

    leaves: list[int]
    sums: list[tuple[int, int]]
    outputs: dict[str, int]


Evaluate = Callable[[Circuit], int]

# As many as the `cluster` suite gives Cypherflow.
WORKERS = 2

# Stops what a peer has started.
cleanup = ExitStack()

# A list, because appending is atomic and Dask calls from several threads.
additions: list[None] = []


def add(a: int, b: int) -> int:
    additions.append(None)
    return a + b


def outputs(circuit: Circuit) -> range:
    return range(circuit["outputs"]["start"], circuit["outputs"]["end"])


def on_dask(get: Callable[[Any, list[Any]], Any], add: Callable[[int, int], int]) -> Evaluate:
    """A plain task graph, which is cheaper than `delayed`.

    Its keys share a prefix, as those of Dask's own collections do. The distributed scheduler sums
    over all prefixes at each step, so with one for each task its time would be quadratic.
    """
    from dask.task_spec import Task, TaskRef

    def evaluate(circuit: Circuit) -> int:
        leaves = circuit["leaves"]

        def operand(node: int) -> Any:
            return leaves[node] if node < len(leaves) else TaskRef(("add", node))

        graph = {
            ("add", node): Task(("add", node), add, operand(a), operand(b))
            for node, (a, b) in enumerate(circuit["sums"], len(leaves))
        }
        return int(sum(get(graph, [("add", node) for node in outputs(circuit)])))

    return evaluate


def start_dask(_folder: str) -> Evaluate:
    """The threaded scheduler."""
    from dask.threaded import get

    return on_dask(get, add)


def start_distributed(folder: str) -> Evaluate:
    """A scheduler in this process and workers in their own, over TCP on loopback."""
    from dask import config
    from distributed import Client, LocalCluster

    # By default a worker is sent two tasks at a time, which saves memory when they are large.
    config.set({"distributed.scheduler.worker-saturation": float("inf")})
    cluster = LocalCluster(
        n_workers=WORKERS,
        threads_per_worker=1,
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        local_directory=folder,
    )
    client = cleanup.enter_context(Client(cleanup.enter_context(cluster)))
    evaluate = on_dask(client.get, operator.add)

    def executed() -> int:
        return int(sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()))

    def counted(circuit: Circuit) -> int:
        before = executed()
        answer = evaluate(circuit)
        additions.extend([None] * (executed() - before))
        return answer

    # Like Cypherflow's, its workers have done a little before the clock starts.
    client.gather(client.map(operator.add, range(64), range(64)))
    return counted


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
    starts = {
        "dask": start_dask,
        "dask-distributed": start_distributed,
        "hamilton": start_hamilton,
        "joblib": start_joblib,
    }
    with cleanup:
        evaluate = starts[peer](folder)
        print(json.dumps([timed(evaluate, circuit) for circuit in json.load(sys.stdin)]))


if __name__ == "__main__":
    main()
