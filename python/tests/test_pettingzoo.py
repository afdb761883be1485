"""The PettingZoo adapter, on a third party's environment and on an awkward one."""

import base64
import importlib.util
import io
import json
import shutil

import numpy as np
import pygame
import pytest
from conftest import ROOT
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Text, Tuple
from mpe2 import simple_spread_v4

import sepset
from sepset._json import read_observation
from sepset._spaces import legal_actions, to_member
from sepset._world import host
from sepset.pettingzoo import PettingZoo
from sepset.v1 import external_pb2 as pb

EXAMPLE = ROOT / "examples/spread"


@pytest.fixture
def spread(sandbox):
    shutil.copytree(EXAMPLE, sandbox.folder, dirs_exist_ok=True)
    return sandbox


def policy(name, plan):
    spec = importlib.util.spec_from_file_location("spread", EXAMPLE / "spread.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    made = module.Spread()
    made.name, made.settings, made.neighbours = name, {"plan": plan}, {}
    return made


def test_the_hypertree_closes_the_gap_to_an_all_seeing_assignment(spread, capsys):
    def means(flags):
        cells = json.loads(spread.shell(f"sepset sweep spread.yaml --runs 30 --json {flags}"))
        return [cell["mean"] for cell in cells]

    nearest, hypertree, seeing = means("--vary policy.settings.plan=nearest,hypertree,all-seeing")
    (outage,) = means("--outage 0.3")
    with capsys.disabled():
        print(f"\nsimple_spread: {nearest=:.2f} {hypertree=:.2f} {seeing=:.2f} {outage=:.2f}")
    assert nearest < -45 and seeing > -27
    assert (hypertree - nearest) / (seeing - nearest) >= 0.9
    assert nearest < outage < hypertree


def test_processes_score_what_the_environment_does_by_itself(spread):
    env, total = simple_spread_v4.parallel_env(), 0
    observations, _ = env.reset(seed=4)
    policies = {name: policy(name, "all-seeing") for name in env.agents}
    while env.agents:
        actions = {name: policies[name].act(observations[name].tolist()) for name in env.agents}
        observations, rewards, *_ = env.step(actions)
        total += sum(rewards.values())
    result = json.loads(spread.shell("sepset run spread.yaml --seed 4 --json --on local"))
    assert result["value"] == pytest.approx(total)
    assert result["messages"] == 25 * 4


def test_the_hypertree_policy_needs_no_teammates_position():
    own = np.random.default_rng(0).random(10).tolist()
    assert np.isfinite(policy("agent_1", "hypertree").act(own).tables[0].utilities).all()
    with pytest.raises(ValueError):
        policy("agent_1", "all-seeing").act(own)


class Awkward:
    """Masks, infinities, several kinds of action, and an agent that leaves early."""

    possible_agents = ("masked", "multi")

    def __init__(self, spaces):
        self.spaces, self.taken = spaces, []

    def action_space(self, agent):
        return self.spaces[self.possible_agents.index(agent)]

    def reset(self, seed):
        self.agents = list(self.possible_agents)
        masked = {"observation": np.array([np.inf]), "action_mask": np.array([0, 1, 1])}
        return {"masked": masked, "multi": (1, np.zeros(1))}, {}

    def step(self, actions):
        self.taken.append({agent: np.asarray(action).tolist() for agent, action in actions.items()})
        self.agents.pop(0)
        return {"multi": 0}, dict.fromkeys(actions, 1.5), {}, {}, {}

    def close(self):
        pass


def answers(env, *steps):
    reset = pb.WorldRequest(reset=pb.Reset(agents=["a0", "a1"], settings="{}"))
    requests = [reset, *(pb.WorldRequest(step=pb.JointAction(actions=step)) for step in steps)]
    return list(host(type("Given", (PettingZoo,), {"make": lambda _: env}), iter(requests)))


def test_an_awkward_environment_is_played_by_its_rules():
    env = Awkward([Discrete(3, start=5), MultiDiscrete([2, 3])])
    first, second, last = answers(env, ["null", "[1,2]"], ["null", "null"])
    assert first.views[0].legal == "[6,7]"
    assert read_observation(first.views[0], as_arrays=False)["observation"] == [np.inf]
    assert (second.views[0].observation, second.utility, second.over) == ("", 3, False)
    assert (list(last.rewards), last.over) == ([0, 1.5], True)
    assert env.taken == [{"masked": 6, "multi": [1, 2]}, {"multi": [0, 0]}]


def test_a_space_of_another_sort_is_refused():
    with pytest.raises(TypeError, match="not supported"):
        answers(Awkward([Discrete(3), Dict(say=Text(5))]))


def test_agents_need_not_be_listed_and_may_come_late():
    class Growing(Awkward):
        possible_agents = None

        def action_space(self, agent):
            return Discrete(2)

        def reset(self, seed):
            self.agents = ["early"]
            return {"early": 1}, {}

        def step(self, actions):
            self.agents = ["early", "late"]
            return {"early": 2, "late": 3}, actions, {}, {}, {}

    steps = answers(Growing([]), ["1", "null"], ["0", "1"])
    assert [view.observation for step in steps[:2] for view in step.views] == ["1", "", "2", "3"]
    assert list(steps[2].rewards) == [0, 1]


NESTED = Dict(move=Box(-1, 1, (2,)), say=Tuple([Discrete(3), MultiBinary(2)]))


def test_a_nested_action_becomes_a_member_of_its_space():
    member = to_member(NESTED, {"move": [0.1, -1], "say": [2, [1, 0]]}, None)
    assert NESTED.contains(member) and member["move"][0] == np.float32(0.1)
    default = to_member(NESTED, None, {"say": (np.array([0, 1, 1]), np.array([1, 2]))})
    assert NESTED.contains(default)
    assert (default["say"][0], default["say"][1].tolist()) == (1, [1, 0])


@pytest.mark.parametrize("mask", [([0, 1], [1, 0, 1]), np.array([0, 1, 1, 0, 1])])
def test_a_mask_of_several_choices_is_obeyed(mask):
    space = MultiDiscrete([2, 3])
    assert legal_actions(space, mask) == [[1, 0], [1, 2]]
    assert to_member(space, None, mask).tolist() == [1, 0]
    with pytest.raises(ValueError, match="masked"):
        to_member(space, [1, 1], mask)


@pytest.mark.parametrize(
    ("space", "action", "cause"),
    [
        (Discrete(3), 1.5, "whole numbers"),
        (MultiDiscrete([2, 3]), [0, 1.9], "whole numbers"),
        (MultiBinary(2), [256, 0], "whole numbers"),
        (Box(0, 9, (1,), np.uint8), [-255], "whole numbers"),
        (Box(-1, 1, (2,)), [0, 1.5], "out of bounds"),
        (Box(-1, 1, (2,)), [0, 0, 0], "shape"),
        (Box(-1, 1, (1,)), "0", "needs numbers"),
        (NESTED, {"move": [0, 0]}, "keys"),
        (NESTED["say"], [0, [0, 0], 0], "list of 2"),
    ],
)
def test_an_action_is_never_bent_to_fit(space, action, cause):
    with pytest.raises(ValueError, match=cause):
        to_member(space, action, None)


def test_an_environment_is_found_by_its_registry_id():
    settings = {"env": "mpe2:mpe/simple_spread-v4", "arguments": {"continuous_actions": True}}
    world = sepset.make_world(PettingZoo, 3, settings=settings)
    assert world.step({"a0": [0, 0.5, 0, 0, 0], "a1": None, "a2": None}).utility < 0


@pytest.mark.parametrize("env", ["classic/tictactoe-v3", "pettingzoo.classic.tictactoe_v3"])
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_turn_based_game_is_refused(env):
    with pytest.raises(TypeError, match="turn-based"):
        sepset.make_world(PettingZoo, 2, settings={"env": env})


def test_an_environment_that_renders_pixels_is_drawn():
    def world(**arguments):
        settings = {"env": "mpe2.simple_spread_v4", "arguments": arguments}
        return sepset.make_world(PettingZoo, 3, settings=settings)

    assert world().draw() is None
    drawn = world(render_mode="rgb_array")
    png = base64.b64decode(drawn.draw().split("base64,")[1].split('"')[0])
    decoded = pygame.surfarray.array3d(pygame.image.load(io.BytesIO(png))).swapaxes(0, 1)
    assert np.array_equal(decoded, drawn.env.render())
