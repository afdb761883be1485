"""Episodes, metrics, arrays, and classes that are made with no fleet."""

import json
import math
import random

import numpy as np
import pytest
from conftest import BACK_ENDS, wait_for
from talkers import Recorder, Talker

import sepset


@pytest.mark.parametrize("on", BACK_ENDS)
def test_worlds_are_reset_on_successive_seeds_and_policies_live_on(sandbox, on):
    sandbox.talkers(does="remembers", episodes=4, world={"lengths": {"1": 0, "2": 1}})
    result = sandbox.run(f"--on {on} --seed 10")
    assert (result["episodes"], result["history"]) == ([20, 0, 12, 26], [10, 10, 12, 13, 13])
    assert (result["value"], result["metrics"]) == (58, {"steps": 5, "late": 3})
    assert sandbox.actions(3)[0]["a0"] == [3, False, [0, 1, "end", 2, "end"]]


def test_a_restarted_coordinator_replays_earlier_episodes(sandbox):
    faults = [{"kill": "coordinator", "at": 3, "for": "10ms"}]
    sandbox.talkers(does="remembers", episodes=3, faults=faults)
    result = sandbox.run("--seed 1")
    assert (result["episodes"], result["metrics"]["steps"]) == ([2, 4, 6], 6)


@pytest.mark.parametrize(("arrays", "arrives_as"), [(False, "list"), (True, "ndarray")])
def test_arrays_and_odd_numbers_arrive_whole(sandbox, arrays, arrives_as):
    sandbox.talkers(does="looks", arrays=arrays)
    sandbox.run("--seed 5")
    expected = [arrives_as, [[0, 3], [1, 4], [2, 5]], "[inf, nan]", random.Random(5).random()]
    assert sandbox.actions()[0]["a0"] == expected


def test_a_policy_is_made_with_no_fleet():
    policy = sepset.make_policy(Talker, "a2", settings={"does": "shares"}, variables={"x": 3})
    assert policy.variables == {"x": range(3)}
    exchange = policy.act(None)
    assert next(exchange) == sepset.Wave(to_all={"x": 2})
    with pytest.raises(StopIteration) as end:
        exchange.send({"a1": {"x": 1}})
    assert end.value.value == {"a1": {"x": 1}}


def test_a_world_is_made_with_no_fleet_and_its_seed_reaches_the_global_generators():
    world = sepset.make_world(Recorder, 2, seed=7)
    assert np.random.random() == np.random.RandomState(7).random()
    assert world.observe("a1")["draw"] == random.Random(7).random()
    assert world.observe("a1")["odd"][0] == math.inf
    assert (world.agents, world.step({}).utility) == (("a0", "a1"), 7)


@pytest.mark.parametrize("on", ["local", "sim"])
def test_what_a_policy_saves_is_kept_and_can_be_loaded(sandbox, on):
    sandbox.talkers(does="remembers")
    sandbox.run(f"--on {on} --out trained")
    assert (sandbox.folder / "trained/agents/1-a1/saved").read_text() == '[0, 1, "end"]'
    sandbox.run(f"--on {on} --load trained")
    assert sandbox.actions()[1]["a1"] == [0, False, [0, 1, "end", 0]]
    sandbox.run(f"--on {on} --load trained --frozen --no-record")
    assert sandbox.actions()[1]["a1"] == [0, True, [0, 1, "end"]]


def test_an_interrupted_run_leaves_its_last_checkpoint_to_load(sandbox):
    sandbox.talkers(does="looks", episodes=10**6)
    with sandbox.start("sepset run scenario.json --out cut") as launcher:
        wait_for(lambda: len(list(sandbox.folder.glob("cut/agents/*/saved"))) == 3)
        launcher.terminate()
    saved = json.loads((sandbox.folder / "cut/agents/0-a0/saved").read_text())
    sandbox.talkers(does="remembers")
    sandbox.run("--load cut --frozen")
    assert sandbox.actions()[0]["a0"][2] == saved != []


@pytest.mark.parametrize("on", BACK_ENDS)
def test_a_crash_after_the_last_step_fails_the_run(sandbox, on):
    sandbox.talkers(does="remembers", crashes_at_the_end="a2")
    result = sandbox.run(f"--on {on}", exits=1)
    assert result["failed_processes"].keys() == {"a2"}
    assert "too late" in result["failed_processes"]["a2"]


def test_a_run_that_lacks_what_is_to_be_loaded_is_refused(sandbox):
    sandbox.talkers(does="remembers", crashes_at_the_end="a2")
    sandbox.run("--on sim --out broken", exits=1)
    sandbox.scenario(policy={"command": "python subjects.py", "settings": {"flaw": "forgetful"}})
    sandbox.run("--on sim --out forgetful")
    for flags, cause in [
        ("--load broken", "a2 saved nothing"),
        ("--load forgetful", "no policy saved anything"),
        ("--load forgetful --set agents=4", "no agent `a3`"),
        ("--load .", "not a run folder"),
    ]:
        with sandbox.start(f"sepset run scenario.json {flags}") as process:
            assert cause in process.communicate()[1] and process.returncode == 2
