"""The examples that exchange messages and learn. `test_tutorial.py` trains `crossings`."""

import contextlib
import json
import runpy
import sys
from statistics import fmean

import pytest
from conftest import ROOT

import sepset

EEU = runpy.run_path(str(ROOT / "examples/eeu.py"))


def run(example, keys, **options):
    """Runs an example's programs in this interpreter."""
    command = [sys.executable, f"{example}.py"]
    keys = keys | {"world.command": command, "policy.command": command}
    return sepset.run(ROOT / "examples" / f"{example}.yaml", set=keys, **options)


def test_three_waves_of_gossip_settle_every_auction_on_a_ring_of_six():
    settled = run("auction", {}, on="local")
    assert (settled.metrics, settled.messages) == ({"clashes": 0}, 20 * 3 * 12)
    assert run("auction", {"policy.settings.waves": 1}).metrics["clashes"] > 0


def final_utility_of_eeu(seed, steps):
    """Plays the paper's game in a plain loop, since a fleet would start 101 interpreters."""
    settings = {"capacity": 5, "communication": 0.4, "epsilon": 0.05}
    world = sepset.make_world(EEU["Congestion"], 100, settings=settings, steps=steps, seed=seed)
    given = {"settings": settings, "variables": {"resource": 7}}
    fleet = {
        name: sepset.make_policy(EEU["Learner"], name, seed=100 * seed + number, **given)
        for number, name in enumerate(world.agents)
    }
    total = 0
    for step in range(steps):
        actions = {name: policy.act(world.observe(name)) for name, policy in fleet.items()}
        total += world.step(actions).metrics["final_utility"]
        exchanges, heard = {}, {name: {} for name in fleet}
        for name, policy in fleet.items():
            exchanges[name] = policy.learn(sepset.Feedback(step, actions[name], 0, None, {}))
            for listener, message in next(exchanges[name]).to_each.items():
                heard[listener][name] = message
        for name, exchange in exchanges.items():
            with contextlib.suppress(StopIteration):
                exchange.send(heard[name])
    return total


def test_the_python_eeu_learner_scores_as_the_built_in_one_does(capsys):
    game = {"kind": "congestion", "utility": "eeu", "steps": 300}
    built_in = sepset.sweep(game, runs=10).summaries[0]["mean"]
    optimum = sepset.run(game | {"steps": 1})["world"]["optimum"]
    python = fmean(final_utility_of_eeu(seed, game["steps"]) for seed in range(5)) / optimum
    with capsys.disabled():
        print(f"\nEEU: {python=:.4f} {built_in=:.4f}")
    assert python == pytest.approx(built_in, abs=0.01)


def test_in_a_fleet_that_hears_everybody_eeu_is_the_difference_utility():
    result = run("eeu", {"agents": 5, "steps": 1, "world.settings.communication": 1})
    saved = [json.loads(path.read_text()) for path in result.folder.glob("agents/*/saved")]
    choices = [rates.index(0.99) for _, rates, _ in saved]
    assert len(choices) == 5
    for (estimates, *_), own in zip(saved, choices, strict=True):
        users = choices.count(own)
        assert estimates[own] == EEU["worth"](users, 3) - EEU["worth"](users - 1, 3)
