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


@pytest.mark.parametrize("on", BACK_ENDS)
def test_a_neighbour_that_has_stopped_talking_is_not_missed(sandbox, on):
    sandbox.talkers(does="talks_for_as_long_as_its_number", world={"out": ["a0"]}, gossips=True)
    # A wait that only a heartbeat ended would outlast the test.
    result = sandbox.run(f"--on {on} --patience 1h")
    assert (result["degraded"], result["missing"]) == ([], [])
    assert sandbox.actions() == [{"a0": None, "a1": [["a2"]], "a2": [["a1"], []]}] * 2


@pytest.mark.parametrize("on", ["local", "sim"])
def test_real_values_travel_exactly_beside_discrete_ones(sandbox, on):
    sandbox.talkers(does="bids")
    links = (
        "[{between: [a0, a1], variables: [x, y, bid]}, {between: [a1, a2], variables: [x, bid]}]"
    )
    sandbox.run(f"--on {on} --out run --set variables.bid=real --set 'links={links}'")
    assert sandbox.actions()[0]["a0"] == {"a1": {"bid": 1 / 3, "x": 1}}
    trace = sandbox.shell("sepset trace run --link a0 a1 --step 0")
    assert "values bid=0.3333333333333333 x=1" in trace
    sandbox.shell("sepset verify run")


@pytest.mark.parametrize("on", BACK_ENDS)
def test_links_of_real_variables_carry_messages_and_no_plans(sandbox, on):
    faults = [{"cut": ["a0", "a1"], "at": 1, "for": "1 steps"}]
    sandbox.talkers(does="bids_then_proposes", faults=faults)
    result = sandbox.run(f"--on {on} --set 'variables={{bid: real}}' --set links=all")
    assert (result["messages"], result["degraded"]) == (6 + 4, [1])
    assert sandbox.actions()[0] == {"a0": "high", "a1": "high", "a2": "low"}


@pytest.mark.parametrize("does", ["proposes_a_bid", "sends_a_table_of_bids"])
def test_no_table_names_a_real_variable(sandbox, does):
    sandbox.talkers(does=does)
    result = sandbox.run("--on sim --set variables.bid=real --set links=all", exits=1)
    assert "`bid` is real" in result["failed_processes"]["a0"]
