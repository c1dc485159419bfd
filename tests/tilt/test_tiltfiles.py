"""Runs each Tiltfile with the `tilt` on PATH: python3 tests/tilt/test_tiltfiles.py."""

import contextlib
import json
import os
import random
import socket
import subprocess
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
DEMOS = sorted(manifest.parent.name for manifest in ROOT.glob("demos/*/Cargo.toml"))
TILTFILES = {ROOT / "Tiltfile": DEMOS} | {ROOT / "demos" / it / "Tiltfile": [it] for it in DEMOS}

# Naming a test gives the dependencies the features of `cargo test`, so its build is reused.
DEBUG_BUILD = ["--profile=dev", "--cargo=--workspace", "--cargo=--test=calculator"]


def free_ports(count):
    """The first of consecutive ports, below those that the system hands out by itself."""
    for first in random.sample(range(20_000, 30_000), 100):
        with contextlib.suppress(OSError), contextlib.ExitStack() as held:
            for port in range(first, first + count):
                held.enter_context(socket.create_server(("127.0.0.1", port)))
            return first
    raise AssertionError("found no free ports")


class Tiltfiles(unittest.TestCase):
    def setUp(self):
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        # Bound and not listening, so it refuses whatever Tilt might send to its cloud.
        self.closed = self.enterContext(socket.socket())
        self.closed.bind(("127.0.0.1", 0))

    def tilt(self, *arguments, **variables):
        """Runs Tilt with no way to a container engine, a cluster or its makers."""
        environment = {
            "CARGO_HOME": str(Path.home() / ".cargo"),
            "RUSTUP_HOME": str(Path.home() / ".rustup"),
            **{key: it for key, it in os.environ.items() if not key.startswith(("XDG_", "TILT_"))},
            # Where `cargo test` unpacks NATS if there is none.
            "PATH": f"{os.environ['PATH']}:{ROOT}/target/debug/nats-server",
            "HOME": str(self.scratch),
            "DOCKER_HOST": f"unix://{self.scratch}/absent",
            "KUBECONFIG": str(self.scratch / "absent"),
            "TILT_CLOUD_ADDRESS": f"127.0.0.1:{self.closed.getsockname()[1]}",
            "TILT_DISABLE_ANALYTICS": "1",
            "DO_NOT_TRACK": "1",
            **variables,
        }
        ran = subprocess.run(["tilt", *arguments], env=environment, capture_output=True, text=True)
        self.assertEqual(ran.returncode, 0, ran.stdout + ran.stderr)
        return ran.stdout

    def commands(self, tiltfile, **variables):
        """How the Tiltfile would start each service, in its order."""
        result = json.loads(self.tilt("alpha", "tiltfile-result", "-f", tiltfile, **variables))
        return {it["Name"]: it["DeployTarget"]["ServeCmd"]["Argv"] for it in result["Manifests"]}

    def test_the_first_demo_has_the_usual_ports(self):
        for tiltfile, demos in TILTFILES.items():
            with self.subTest(str(tiltfile)):
                commands = self.commands(tiltfile, CARGO_TARGET_DIR=str(self.scratch))
                self.assertCountEqual(commands, demos)
                first = "calculator" if len(demos) > 1 else demos[0]
                expected = f"{self.scratch}/release/{first} serve"
                expected += " --http 127.0.0.1:4000 --bolt 127.0.0.1:7687 --grpc 127.0.0.1:6380"
                expected += f" --data .cypherflow/{first}"
                expected += " --files ." if first == "audit" else ""
                self.assertEqual(" ".join(commands[first]), expected)

    def smoke_test(self, tiltfile, names, *options, workers=()):
        """Has Tilt start these demos and use each, and returns what is in the data folder."""
        http = free_ports(3 * len(names) + 1)
        bolt, grpc, nats = (http + n * len(names) for n in [1, 2, 3])
        smoke = {it: [it, str(http + n), str(bolt + n), *workers] for n, it in enumerate(names)}
        data = tempfile.mkdtemp(dir=self.scratch)
        printed = self.tilt(
            *["ci", "-f", HERE / "Tiltfile", "--port=0", "--timeout=10m", "--", *options],
            *[f"--http-port={http}", f"--bolt-port={bolt}", f"--grpc-port={grpc}"],
            *[f"--nats-port={nats}", f"--data={data}", *DEBUG_BUILD],
            TILTFILE=str(tiltfile),
            SMOKE=json.dumps(smoke),
        )
        for name in names:
            self.assertIn(f"{name} has answered", printed)
        return os.listdir(data)

    def test_a_cluster_computes_on_its_workers(self):
        workers = ["worker-1", "worker-2"]
        folders = self.smoke_test(ROOT / "Tiltfile", ["calculator"], "--cluster", workers=workers)
        self.assertCountEqual(folders, ["calculator@cypherflow", "nats"])

    def test_every_service_starts_and_answers(self):
        for tiltfile in TILTFILES:
            with self.subTest(str(tiltfile)):
                names = list(self.commands(tiltfile))
                self.assertCountEqual(self.smoke_test(tiltfile, names), names)


if __name__ == "__main__":
    unittest.main()
