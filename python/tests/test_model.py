"""Design problems that are built in code."""

import enum
import math
from itertools import product

import numpy as np
import pandas as pd
import pytest

import sepset


class Colour(enum.Enum):
    RED = 1
    BLUE = 2


def test_values_keep_their_types():
    values = {"n": [1, 2], "x": [0.1, 1e-7], "on": [True, False], "at": [(0, 1), None]}
    values |= {"colour": list(Colour), "cafe\u0301": ["e", "e\u0301"]}
    model = sepset.Model()
    agent = model.agent("a").design(values)
    for name in values:
        agent.utility(name, [0, 1], over=name)
    chosen = model.solve().assignment
    assert [(name, repr(chosen[name])) for name in values] == [
        (name, repr(listed[1])) for name, listed in values.items()
    ]


def test_the_optimum_is_that_of_enumeration():
    costs = np.random.default_rng(0).random((4, 3, 3))
    model = sepset.Model("min")
    for i in range(4):
        names = [f"x{i}", f"x{i + 1}"]
        agent = model.agent(f"a{i}", weight=i + 1).design(dict.fromkeys(names, range(3)))
        # A function that was kept for later would see only the last `i`.
        agent.utility("cost", lambda a, b: costs[i, a, b], over=names)  # noqa: B023
        agent.constraint(lambda a, b: a != b, over=names)
    legal = [x for x in product(range(3), repeat=5) if all(np.diff(x))]
    best = min(legal, key=lambda x: sum((i + 1) * costs[i, x[i], x[i + 1]] for i in range(4)))
    assert model.solve().assignment == {f"x{i}": value for i, value in enumerate(best)}


def motor():
    return sepset.Model().agent("motor").design(volts=[36, 48], size=["s", "l"])


LONG = pd.DataFrame({"size": list("lsls"), "volts": [48, 48, 36, 36], "u": [4, 3, 2, 1]})


@pytest.mark.parametrize(
    "table",
    [
        lambda size, volts, base=1: base + (size == "l") + 2 * (volts == 48),
        np.array([[1, 2], [3, 4]]),
        LONG,
        LONG.assign(note="ignored"),
        LONG.set_index(["volts", "size"]).u,
        LONG.pivot(index="volts", columns="size", values="u"),
    ],
)
def test_each_form_of_a_table_means_the_same(table):
    utility = motor().utility("u", table)._subnet["utilities"]["u"]
    cells = np.reshape(utility["table"], (2, 2))
    assert (cells if utility["parents"][0] == "volts" else cells.T).tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    "table",
    [
        lambda volts, size: (volts, size) != (48, "l"),
        [[True, True], [True, False]],
        LONG.query("u < 4")[["volts", "size"]],
        LONG[["volts", "size"]].assign(fits=LONG.u < 4),
    ],
)
def test_each_form_of_a_constraint_means_the_same(table):
    expected = [{"over": ["volts", "size"], "forbid": [("48", "l")]}]
    assert motor().constraint("fits", table)._subnet["constraints"] == expected


@pytest.mark.parametrize(
    "table",
    [
        lambda volts: {"hot": 1} if volts == 48 else [0.25, 0.75],
        [[0.25, 0.75], [1, 0]],
        pd.DataFrame(
            {"volts": [36, 36, 48, 48], "heat": ["hot", "cool"] * 2, "p": [0.25, 0.75, 1, 0]}
        ),
    ],
)
def test_a_chance_variable_gives_an_expectation(table):
    model = sepset.Model()
    agent = model.agent("motor").design(volts=[36, 48]).chance("heat", ["hot", "cool"], table)
    agent.utility("life", lambda heat: 8 * (heat == "cool"))
    result = model.solve()
    assert (result.value, result.assignment) == (6, {"volts": 36})


def test_a_model_with_no_legal_design_is_infeasible():
    model = sepset.Model()
    model.agent("a").design(x=[1, 2]).constraint(lambda x: x == 1)
    model.agent("b").design(x=[2.0, 1.0]).constraint(lambda x: x == 2)
    result = model.solve()
    assert (result.status, result.assignment) == ("infeasible", None)


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda a: a.utility("u", lambda volt: 1), "`volt` is unknown"),
        (lambda a: a.utility("u", [1, 2, 3]), "its shape is"),
        (lambda a: a.utility("u", lambda volts: None), r"None at \(volts=36\)"),
        (lambda a: a.utility("u", [0, math.inf], over="size"), r"inf at \(size='l'\)"),
        (lambda a: a.utility("u", LONG.head(3)), "no row for"),
        (lambda a: a.utility("u", pd.concat([LONG, LONG.assign(u=0)])), "two values"),
        (lambda a: a.utility("u", 1).utility("u", 2), "declared twice"),
        (lambda a: a.constraint(lambda volts: None), "True or False"),
        (lambda a: a.constraint(pd.DataFrame({"volts": ["36"]})), "columns' types"),
        (lambda a: a.design(gear=[1, "1"]), "print alike"),
        (lambda a: a.design(gear="low"), "list of values"),
    ],
)
def test_a_mistake_names_its_agent_and_cause(mistake, cause):
    with pytest.raises(sepset.InputError, match=f"agent `motor`: .*{cause}"):
        mistake(motor())
