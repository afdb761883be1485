"""Episodes, metrics, arrays, and classes that are made with no fleet."""

import math
import random

import numpy as np
import pytest
from conftest import BACK_ENDS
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
