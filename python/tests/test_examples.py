"""The examples that exchange messages and learn."""

import json
import sys
from statistics import fmean

import pytest
from conftest import ROOT

import sepset


def example(name):
    """An example's file, and the keys that run its programs in this interpreter."""
    command = [sys.executable, f"{name}.py"]
    keys = {"world.command": command, "policy.command": command}
    return ROOT / "examples" / f"{name}.yaml", keys


def test_three_waves_of_gossip_settle_every_auction_on_a_ring_of_six():
    path, keys = example("auction")
    settled = sepset.run(path, set=keys, on="local")
    assert (settled.metrics, settled.messages) == ({"clashes": 0}, 20 * 3 * 12)
    assert sepset.run(path, set=keys).history == settled.history
    assert sepset.run(path, set=keys | {"policy.settings.waves": 1}).metrics["clashes"] > 0


def test_the_python_eeu_learner_scores_as_the_built_in_one_does(capsys):
    path, keys = example("eeu")
    size, seeds = {"agents": 20, "steps": 200}, range(4)
    game = {"kind": "congestion", "utility": "eeu", "actions": 3, "capacity": 3, **size}
    keys |= size | {"variables.resource": 3, "world.settings.capacity": 3}
    built_in = sepset.sweep(game, runs=100).summaries[0]["mean"]
    optimum = sepset.run(game)["world"]["optimum"]
    python = fmean(fmean(sepset.run(path, set=keys, seed=s).history[-20:]) / optimum for s in seeds)
    with capsys.disabled():
        print(f"\nEEU: {python=:.4f} {built_in=:.4f}")
    assert python == pytest.approx(built_in, abs=0.01)


def test_a_trained_fleet_keeps_its_gain_on_other_seeds_and_under_outage(sandbox):
    path, keys = example("crossings")
    trained = sepset.run(path, set=keys | {"episodes": 10})

    def means(**options):
        runs = sepset.sweep(
            path, {"outage": [0, 0.3]}, 5, set=keys, seed=100, frozen=True, **options
        )
        return [summary["mean"] for summary in runs.summaries]

    (calm, stormy), (untrained, _) = means(load=trained), means()
    assert calm > stormy > 1.3 * untrained
    flags = f"--load {trained.folder} --frozen --seed 100 --runs 5 --outage 0.3 --json"
    assert json.loads(sandbox.shell(f"sepset sweep {path} {flags}"))[0]["mean"] == stormy
