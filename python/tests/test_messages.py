"""Policies' own messages, before acting and after feedback."""

import pytest
from conftest import BACK_ENDS


@pytest.mark.parametrize("on", BACK_ENDS)
def test_a_shared_message_reaches_each_neighbour_whose_link_is_up(sandbox, on):
    sandbox.talkers(does="shares", faults=[{"cut": ["a0", "a1"], "at": 1, "for": "1 steps"}])
    assert sandbox.run(f"--on {on}")["degraded"] == [1]
    assert sandbox.actions() == [
        {"a0": {"a1": {"x": 1}}, "a1": {"a0": {"x": 0}, "a2": {"x": 2}}, "a2": {"a1": {"x": 1}}},
        {"a0": {}, "a1": {"a2": {"x": 2}}, "a2": {"a1": {"x": 1}}},
    ]


@pytest.mark.parametrize("on", BACK_ENDS)
def test_values_and_tables_go_to_those_who_are_named(sandbox, on):
    sandbox.talkers(does="sends")
    assert sandbox.run(f"--on {on}")["degraded"] == []
    table = [["y", "x"], "[[1.0, 2.0, 3.0], [4.0, 5.0, -inf]]"]
    assert sandbox.actions()[0] == {"a0": {}, "a1": {"a0": {"x": 2}}, "a2": [table]}


def test_a_proposal_may_follow_messages(sandbox):
    sandbox.talkers(does="shares_then_proposes")
    sandbox.run("--out run")
    assert sandbox.actions()[0] == {"a0": 2, "a1": 2, "a2": 2}
    assert "values x=0" in sandbox.shell("sepset trace run --link a0 a1 --step 0")
    sandbox.shell("sepset verify run")


@pytest.mark.parametrize("on", BACK_ENDS)
def test_messages_follow_feedback(sandbox, on):
    sandbox.talkers(does="remembers", gossips=True)
    sandbox.run(f"--on {on}")
    assert sandbox.actions()[1]["a1"] == [0, False, [0, ["a0", "a2"]]]


@pytest.mark.parametrize(
    ("to", "message", "cause"),
    [
        ("a0", {"y": 0}, "a message to a0 names `y`, which that link does not carry"),
        ("a0", {"own": "low"}, "names `(private)`, which that link does not carry"),
        ("a0", {"z": 0}, "`z` is neither"),
        ("a0", {"x": 3}, "gives `x` a value that it cannot take"),
        ("a0", {"x": 0.5}, "gives `x` a value that it cannot take"),
        ("a1", {"x": 0}, "is not a neighbour"),
        ("a0", 7, "a message is a dict"),
    ],
)
def test_a_message_is_held_to_its_link(sandbox, to, message, cause):
    sandbox.talkers(does="strays", to=to, message=message)
    with sandbox.start("sepset run scenario.json --on sim") as process:
        assert cause in process.communicate()[0]
