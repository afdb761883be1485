"""Runs the built `sepset` command in a folder of its own."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("SEPSET", ROOT / "target/debug/sepset")).resolve()

# Long enough for the busiest machine. A test that waits this long has found a hang.
PATIENCE = 200

# Each of the many interpreters would otherwise start a thread for each core.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
# Where packages were installed without bytecode, each would otherwise compile NumPy and gRPC anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

BACK_ENDS = ["local", "sim", "sim --no-record"]


def wait_for(ready):
    deadline = time.monotonic() + PATIENCE
    while not (value := ready()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return value


class Sandbox:
    def __init__(self, folder):
        self.folder = folder
        search = [str(PROGRAM.parent), str(Path(sys.executable).parent), os.environ["PATH"]]
        self.environment = os.environ | {"PATH": os.pathsep.join(search)}

    def scenario(self, **keys):
        """Writes `scenario.json`: three agents in a row, played by `subjects.py`."""
        shutil.copy(Path(__file__).with_name("subjects.py"), self.folder)
        scenario = {
            "kind": "external",
            "steps": 6,
            "agents": 3,
            "world": {"command": "python subjects.py"},
            "policy": {"command": "python subjects.py", "variables": {"own": ["low", "high"]}},
            "variables": {"x": 3, "y": 2},
            "links": [
                {"between": ["a0", "a1"], "variables": ["x"]},
                {"between": ["a1", "a2"], "variables": ["x", "y"]},
            ],
        }
        (self.folder / "scenario.json").write_text(json.dumps(scenario | keys))

    def talkers(self, *, world=None, episodes=1, faults=(), **settings):
        """Writes a scenario of two steps, played by `talkers.py` with these settings."""
        shutil.copy(Path(__file__).with_name("talkers.py"), self.folder)
        program = {"command": "python talkers.py"}
        self.scenario(
            steps=2,
            episodes=episodes,
            faults=faults,
            world=program | {"settings": world or {}},
            policy=program | {"settings": settings, "variables": {"own": ["low", "high"]}},
        )

    def actions(self, episode=0):
        """The joint actions that the world of `talkers.py` was given."""
        return json.loads((self.folder / f"episode{episode}.json").read_text())

    def start(self, line):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(shlex.split(line), cwd=self.folder, env=self.environment, **pipes)

    def shell(self, line, exits=0):
        with self.start(line) as process:
            try:
                out, err = process.communicate(timeout=PATIENCE)
            finally:
                process.kill()
        assert process.returncode == exits, out + err
        return out

    def run(self, flags="", exits=0):
        return json.loads(self.shell(f"sepset run scenario.json --json {flags}", exits))


@pytest.fixture
def sandbox(tmp_path):
    return Sandbox(tmp_path)
