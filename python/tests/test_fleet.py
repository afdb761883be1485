"""Python worlds and policies on real fleets."""

import json
import os
import signal
import stat
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from conftest import BACK_ENDS, wait_for

AGENTS = ["a0", "a1", "a2"]


def log(sandbox, agent):
    return json.loads((sandbox.folder / f"{agent}.log").read_text())


def flawed(agent, **keys):
    return dict.fromkeys(AGENTS) | {agent: keys}


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_the_fleet_finds_the_best_sum_of_its_tables(sandbox):
    sandbox.scenario()
    result = sandbox.run()
    logs = [log(sandbox, agent) for agent in AGENTS]
    for step, utility in enumerate(result["history"]):
        # Each table's first axis is the agent's own variable.
        a, b, c = (np.max(entries[2 * step]["table"], axis=0) for entries in logs)
        best = max(a[x] + b[x, y] + c[x, y] for x, y in product(range(3), range(2)))
        assert utility == pytest.approx(best)
        told = [entries[2 * step + 1] for entries in logs]
        assert [(t["step"], t["reward"], t["world_utility"]) for t in told] == [
            (step, reward, utility) for reward in range(3)
        ]
        assert len({t["choices"]["x"] for t in told}) == 1
        assert told[0]["choices"].keys() == {"own", "x"}
        assert told[0]["choices"]["own"] in ("low", "high")
    assert (result["steps"], result["messages"]) == (6, 24)


def test_a_seed_gives_one_history_on_every_back_end_and_in_a_sweep(sandbox):
    sandbox.scenario()
    first, *others = (sandbox.run(f"--seed 3 --outage 0.6 --on {on}") for on in BACK_ENDS)
    assert first["degraded_steps"] > 0
    for other in others:
        assert all(first[key] == other[key] for key in ("history", "degraded", "messages"))
    sandbox.shell("sepset sweep scenario.json --runs 4 --outage 0.6 --threads 1 --out sweep")
    assert str(first["value"]) in (sandbox.folder / "sweep/runs.csv").read_text()


def test_a_world_takes_links_down_and_ends_early(sandbox):
    world = {"command": "python subjects.py", "settings": {"down": ["a0", "a1"], "end": 4}}
    sandbox.scenario(world=world, broadcast=False)
    result = sandbox.run("--on sim")
    assert (result["steps"], result["degraded_steps"], result["messages"]) == (4, 0, 8)
    observed, told, *_ = log(sandbox, "a1")
    assert (observed["down"], told["world_utility"]) == (["a0"], None)


def test_a_restarted_coordinator_replays_its_world(sandbox):
    sandbox.scenario()
    calm = sandbox.run("--on sim")
    sandbox.scenario(faults=[{"kill": "coordinator", "at": 3, "for": "10ms"}])
    assert sandbox.run()["history"] == calm["history"]


@pytest.mark.parametrize(
    ("flaw", "on", "degraded", "cause"),
    [
        ("crash", "local", 5, "ended (exit status: 7)"),
        ("hang", "local", 5, "gave no answer within `timeout`, 5s"),
        ("stillborn", "local", 6, "ValueError: out of ideas"),
        ("stillborn", "sim", 6, "ValueError: out of ideas"),
        ("raise", "sim --no-record", 5, "ValueError: out of ideas"),
        ("stranger", "sim", 5, "`y` is neither the agent's own variable nor on one of its links"),
    ],
)
def test_a_failed_policy_is_named_and_absent(sandbox, flaw, on, degraded, cause):
    limit = {"timeout": "5s"} if flaw == "hang" else {}
    sandbox.scenario(agents=flawed("a0", settings={"flaw": flaw}, **limit))
    # A fleet that waited for the agent would outlast the test.
    result = sandbox.run(f"--on {on} --patience 1h --gather 1h", exits=1)
    assert (result["status"], result["value"], result["steps"]) == ("failed", None, 6)
    assert cause in result["failed_processes"]["a0"]
    # Failing in step 2 also loses the feedback on step 1.
    assert result["degraded_steps"] == degraded
    assert result["missing"][0] == "agent a0"
    assert result["missing"][-1].startswith("a0 failed: `python subjects.py`")
    assert cause in result["missing"][-1]


def test_an_illegal_action_fails_the_policy_and_not_the_world(sandbox):
    sandbox.scenario(world={"command": "python subjects.py", "settings": {"legal": [1, 2]}})
    missing = sandbox.run("--on sim", exits=1)["missing"]
    assert sum("the world allows [1,2]" in line for line in missing) == 3


@pytest.mark.parametrize(
    ("flaw", "on", "cause"),
    [("crash", "local", "exit status: 7"), ("nonsense", "sim --no-record", "must be finite")],
)
def test_a_failed_world_fails_the_run(sandbox, flaw, on, cause):
    sandbox.scenario(world={"command": "python subjects.py", "settings": {"flaw": flaw}})
    result = sandbox.run(f"--on {on}", exits=1)
    assert (result["status"], result["value"], result["steps"]) == ("failed", None, 2)
    (line,) = result["missing"]
    assert line.startswith("coordinator failed: `python subjects.py`") and cause in line


def test_a_launcher_reads_an_unfinished_run_without_starting_its_world(sandbox):
    counted = {"command": ["sh", "-c", "echo >> starts; exec python subjects.py"]}
    sandbox.scenario(world=counted, faults=[{"kill": "coordinator", "at": 3}])
    result = sandbox.run(exits=4)
    assert result["steps"] == 3 and all(result["history"])
    assert (sandbox.folder / "starts").read_text() == "\n"


@pytest.mark.parametrize("on", ["local", "sim"])
def test_a_part_with_no_legal_plan_takes_the_default_action(sandbox, on):
    sandbox.scenario(agents=flawed("a0", settings={"flaw": "forbidding"}))
    result = sandbox.run(f"--on {on}")
    assert (result["degraded"], result["history"][2], result["missing"]) == ([2], 0, [])
    for agent in AGENTS:
        told = log(sandbox, agent)[5]
        assert (told["step"], told["action"], told["choices"]) == (2, None, {})


@pytest.mark.parametrize("on", BACK_ENDS)
def test_no_child_of_a_program_outlives_the_run(sandbox, on):
    sandbox.scenario(agents=flawed("a0", settings={"daemon": True}))
    sandbox.run(f"--on {on}")
    assert not is_running((sandbox.folder / "a0.daemon").read_text())


@pytest.mark.parametrize("name", ["long" * 40, "a b%20?#é"])
def test_a_long_or_odd_temporary_folder_works(sandbox, name):
    (sandbox.folder / name).mkdir()
    sandbox.environment["TMPDIR"] = str(sandbox.folder / name)
    sandbox.scenario()
    assert sandbox.run("--no-record")["missing"] == []


def test_a_policy_behind_a_wrapper_dies_with_its_killed_agent(sandbox):
    # The shell's parent is the reaper, whose parent is the agent.
    script = "cut -d' ' -f4 /proc/$PPID/stat > agent; "
    script += 'ls -ld "$(dirname "${SEPSET_ADDRESS#unix:}")" > socket'
    command = ["sh", "-c", f"{script}; python subjects.py; true"]
    sandbox.scenario(agents=flawed("a0", command=command, settings={"flaw": "hang", "daemon": 1}))
    with sandbox.start("sepset run scenario.json") as launcher:
        try:
            written = sandbox.folder / "a0.daemon"
            pids = wait_for(lambda: written.exists() and written.read_text().split())
            pids += (sandbox.folder / "a0.pid").read_text().split()
            assert all(map(is_running, pids))
            os.kill(int((sandbox.folder / "agent").read_text()), signal.SIGKILL)
            wait_for(lambda: not any(map(is_running, pids)))
        finally:
            launcher.kill()
    mode, *_, folder = (sandbox.folder / "socket").read_text().split()
    assert mode.startswith(stat.filemode(stat.S_IFDIR | 0o700))
    assert not Path(folder).exists()


@pytest.mark.parametrize(
    ("key", "flaw", "check"),
    [
        ("world", "unseeded", "world"),
        ("policy", "unseeded", "policy"),
        ("policy", "forgetful", "checkpoint"),
        ("world", "needy", "absence"),
    ],
)
def test_conformance_finds_a_flaw(sandbox, key, flaw, check):
    sandbox.scenario()
    said = sandbox.shell(f"sepset conform scenario.json --set {key}.settings.flaw={flaw}", exits=1)
    assert f"FAILED  {check} " in said


def test_a_sound_pair_conforms(sandbox):
    sandbox.scenario()
    assert sandbox.shell("sepset conform scenario.json").count("ok  ") == 11
