"""A Python fleet in containers, in an image that is built from this machine's own files."""

import json
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import uuid
from importlib.util import find_spec
from pathlib import Path

import pytest
from conftest import PATIENCE

pytestmark = pytest.mark.skipif(not shutil.which("docker"), reason="needs Docker")

PYTHON = Path(sys.executable).resolve()
PACKAGES = ["google.protobuf", "google._upb", "grpc", "numpy", "sepset"]
UNUSED = {"site-packages", "dist-packages", "test", "tests"}


def contents():
    """Each file or folder of the image, by its place there."""
    standard = Path(sysconfig.get_path("stdlib"))
    places = {str(PYTHON): PYTHON, str(standard): standard}
    for package in PACKAGES:
        (folder,) = find_spec(package).submodule_search_locations
        places["/app/" + package.replace(".", "/")] = Path(folder)
    places["/app/numpy.libs"] = places["/app/numpy"].with_name("numpy.libs")
    places["/app/typing_extensions.py"] = Path(find_spec("typing_extensions").origin)
    places["/app/subjects.py"] = Path(__file__).with_name("subjects.py")
    folders = [standard / "lib-dynload", places["/app/grpc"], places["/app/numpy"]]
    binaries = [PYTHON, *(found for folder in folders for found in folder.rglob("*.so"))]
    linked = subprocess.run(["ldd", *binaries], capture_output=True, text=True).stdout
    libraries = set(re.findall(r"(/\S+) \(0x", linked))
    return places | {path: Path(path) for path in libraries if "numpy.libs" not in path}


@pytest.fixture(scope="module")
def image():
    tag = f"sepset-python-test:{uuid.uuid4().hex[:12]}"
    changes = ["-c", "WORKDIR /tmp", "-c", "ENV PYTHONPATH=/app", "-c", f"LABEL test={tag}"]
    with (
        subprocess.Popen(["docker", "import", *changes, "-", tag], stdin=subprocess.PIPE) as docker,
        tarfile.open(fileobj=docker.stdin, mode="w|", dereference=True) as archive,
    ):
        archive.add("/tmp", recursive=False)
        for place, source in contents().items():
            archive.add(source, place, filter=lambda f: None if Path(f.name).name in UNUSED else f)
    assert docker.returncode == 0
    yield tag
    # The image that sepset made of it has inherited the label.
    built = ["docker", "images", "--quiet", "--filter", f"label=test={tag}"]
    subprocess.run(["docker", "rmi", "--force", *subprocess.check_output(built).split()])


def test_containers_give_the_history_of_the_simulator(sandbox, image):
    sandbox.scenario()
    simulated = sandbox.run("--outage 0.3 --on sim")
    program = {"command": [str(PYTHON), "-m", "subjects"], "image": image}
    sandbox.scenario(world=program, policy=program | {"variables": {"own": ["low", "high"]}})
    (sandbox.folder / "subjects.py").unlink()
    with sandbox.start("sepset run scenario.json --json --outage 0.3 --on compose") as launcher:
        printed, shown = launcher.communicate(timeout=PATIENCE)
    assert shown.count("a2 | thinking aloud") == 6, shown
    contained = json.loads(printed)
    assert (contained["history"], contained["missing"]) == (simulated["history"], [])


COUNTER = """
import os, shutil, subprocess, sys
import sepset

class Sum(sepset.World):
    def observe(self, agent):
        return 0

    def step(self, actions):
        return sepset.Payoff(sum(actions.values()))

class Counter(sepset.Policy):
    def __init__(self):
        self.count = 0
        subprocess.run([shutil.copy(sys.executable, "/tmp"), "--version"], check=True)
        assert os.path.ismount(self.settings["out"]) and not os.access(".", os.W_OK)

    def act(self, _):
        return self.count * FACTOR

    def learn(self, feedback):
        self.count += 1

    def save(self):
        return bytes([self.count])

    def restore(self, saved):
        (self.count,) = saved

sepset.serve(Sum, Counter)
"""


def test_a_mounted_program_is_trained_edited_and_loaded_with_one_image(sandbox, image):
    program = {"command": [str(PYTHON), "counter.py"], "image": image, "mount": "."}
    keys = {"kind": "external", "agents": 1, "steps": 2, "world": program, "policy": program}
    (sandbox.folder / "scenario.json").write_text(json.dumps(keys))
    # The containers of root run as another user.
    sandbox.folder.chmod(0o755)

    def run(factor, out, flags):
        (sandbox.folder / "counter.py").write_text(COUNTER.replace("FACTOR", factor))
        return sandbox.run(f"--on compose --out {out} --set policy.settings.out={out} {flags}")

    assert run("1", "trained", "--set episodes=2")["episodes"] == [0 + 1, 2 + 3]
    assert (sandbox.folder / "trained/agents/0-a0/saved").read_bytes() == bytes([4])
    assert run("10", "tested", "--load trained --frozen")["history"] == [40, 40]
