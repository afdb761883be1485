"""Fleets whose links have cycles, and plans that lack somebody."""

import json
import shutil
from pathlib import Path

import pytest
from conftest import BACK_ENDS

CHAIN, TRIANGLE = [["a", "b"], ["b", "c"]], "all"
CUT = [{"cut": ["a", "b"], "for": "1 steps"}]


def dock(sandbox, links, faults=(), **settings):
    shutil.copy(Path(__file__).with_name("dock.py"), sandbox.folder)
    program = {"command": "python dock.py"}
    scenario = {
        "kind": "external",
        "steps": 1,
        "agents": {"a": None, "b": None, "c": None},
        "each": 2,
        "links": links,
        "faults": faults,
        "world": program,
        "policy": program | {"settings": settings},
    }
    (sandbox.folder / "scenario.json").write_text(json.dumps(scenario))


def saved(sandbox, name):
    return json.loads((sandbox.folder / f"{name}.json").read_text())


@pytest.mark.parametrize("on", BACK_ENDS)
def test_a_spare_link_stands_in_for_a_lost_one(sandbox, on):
    dock(sandbox, TRIANGLE, CUT)
    assert sandbox.run(f"--on {on}")["degraded"] == []
    assert saved(sandbox, "wants") == {"a": 0, "b": 1, "c": 1}
    told = saved(sandbox, "c")
    assert (told["partial"], told["reachable"]) == (False, ["a", "b", "c"])
    assert told["choices"] == {"a": 0, "c": 1}


@pytest.mark.parametrize("on", BACK_ENDS)
def test_nobody_chooses_for_an_agent_that_is_out_of_reach(sandbox, on):
    dock(sandbox, CHAIN, CUT)
    result = sandbox.run(f"--on {on}")
    assert (result["value"], result["degraded"]) == (1, [0])
    assert saved(sandbox, "wants") == {"a": 1, "b": 1, "c": 0}
    told = saved(sandbox, "c")
    assert (told["partial"], told["reachable"], told["legal"]) == (True, ["b", "c"], True)
    assert told["choices"] == {"c": 0}


@pytest.mark.parametrize(("unreachable", "docks"), [("worst", 0), ("mean", 1), ({"a": 0}, 1)])
def test_a_proposal_says_what_to_assume_of_it(sandbox, unreachable, docks):
    dock(sandbox, CHAIN, CUT, unreachable=unreachable, clash=-3)
    sandbox.run("--on sim")
    assert saved(sandbox, "wants")["c"] == docks


def test_a_part_without_a_legal_plan_takes_the_default_action(sandbox):
    dock(sandbox, CHAIN, CUT, must_dock=True)
    assert sandbox.run("--on sim")["degraded"] == [0]
    assert saved(sandbox, "wants") == {"a": 1, "b": None, "c": None}


def test_a_link_whose_list_lacks_a_variable_that_must_cross_it_is_named(sandbox):
    listed = [
        {"between": ["a", "b"], "variables": ["a"]},
        {"between": ["b", "c"], "variables": ["b"]},
        {"between": ["a", "c"], "variables": ["a"]},
    ]
    dock(sandbox, listed, [{"cut": ["a", "c"], "for": "1 steps"}])
    with sandbox.start("sepset run scenario.json --on sim") as run:
        said = "".join(run.communicate())
    assert run.returncode == 1
    assert "between b and c name `a`" in said


def test_the_warehouse_runs_as_written_and_its_trees_verify(sandbox):
    sandbox.shell("sepset init warehouse")
    line = "sepset run warehouse.yaml --on sim --set steps=20 --outage 0.2 --out run --json"
    assert json.loads(sandbox.shell(line))["metrics"]["deliveries"] > 0
    assert "trees" in sandbox.shell("sepset verify run")
