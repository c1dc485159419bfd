"""Runs the real calculator. Build it first: `cargo build --workspace`."""

import os
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
import trustme
from neo4j import GraphDatabase

ROOT = Path(__file__).parents[2]
CALCULATOR = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug" / "calculator"


class Server:
    def __init__(self, process):
        self.process = process
        addresses = {}
        for line in process.stdout:
            addresses.update(re.findall(r"(http|bolt|grpc)\S*://([\d.]+:\d+)", line))
            if len(addresses) == 3:
                break
        else:
            pytest.fail(f"the server ended with {process.wait()}")
        self.http, self.bolt, self.grpc = addresses["http"], addresses["bolt"], addresses["grpc"]

    def driver(self, scheme="bolt", **options):
        return GraphDatabase.driver(f"{scheme}://{self.bolt}", telemetry_disabled=True, **options)


@pytest.fixture
def serve(tmp_path):
    """Starts a server. Those of one test share a data folder."""

    @contextmanager
    def start(*flags, **variables):
        command = [CALCULATOR, "serve", "--http", "0", "--bolt", "0", "--grpc", "0", *flags]
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("CYPHERFLOW_")}
        with subprocess.Popen(
            command,
            cwd=tmp_path,
            env=inherited | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process:
            try:
                yield Server(process)
            finally:
                process.kill()

    return start


@pytest.fixture
def certified(tmp_path):
    """Writes cert.pem and key.pem, and gives the file of the authority that issued them."""
    authority = trustme.CA()
    issued = authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    issued.cert_chain_pems[0].write_to_path(tmp_path / "cert.pem")
    issued.private_key_pem.write_to_path(tmp_path / "key.pem")
    return tmp_path / "ca.pem"


@pytest.fixture
def server(serve):
    with serve() as server:
        yield server


@pytest.fixture
def driver(server):
    with server.driver() as driver:
        yield driver


@pytest.fixture
def facts(driver):
    with driver.session(database="experience") as session:
        yield session
