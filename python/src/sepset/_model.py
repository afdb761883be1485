"""Design problems that are built in code."""

import math
import unicodedata
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import product
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np

from sepset._library import RunOptions, run
from sepset._results import Result
from sepset._tabulate import Source, Tabulator

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Model:
    """A scenario of `kind: design`, whose states may be any hashable values."""

    def __init__(
        self,
        objective: Literal["max", "min"] = "max",
        *,
        cutoff: float | None = None,
        links: Iterable[tuple[str, str]] | None = None,
    ) -> None:
        keys = {"objective": objective, "cutoff": cutoff, "links": links and list(links)}
        self._keys = {key: value for key, value in keys.items() if value is not None}
        self._agents: dict[str, Agent] = {}
        # For each design variable, the name that each value has in the scenario.
        self._names: dict[str, dict[Hashable, str]] = {}

    def agent(self, name: str, weight: float | None = None) -> "Agent":
        """The agent of this name, which is added if it is new."""
        agent = self._agents.setdefault(name, Agent(name, self._names))
        if weight is not None:
            agent._subnet["weight"] = weight
        return agent

    def to_dict(self) -> dict[str, Any]:
        """The scenario, for `sepset.sweep` or a JSON file."""
        subnets = {name: agent._subnet for name, agent in self._agents.items()}
        return {"kind": "design", **self._keys, "agents": subnets}

    def solve(self, **options: "Unpack[RunOptions]") -> Result:
        """Runs it, with the options of `sepset.run`. The assignment holds the values as given."""
        result = run(self.to_dict(), **options)
        if chosen := result.assignment:
            result.assignment = {
                variable: value
                for variable, names in self._names.items()
                for value, name in names.items()
                if name == chosen.get(_composed(variable))
            }
        return result


class Agent:
    """One agent's subnet. Each method returns the agent, so that calls can be chained.

    A table is a function whose parameters name its variables, an array with an axis for each of
    `over`, or a data frame with a column for each variable. It is evaluated at once, so its
    variables must have been declared.
    """

    def __init__(self, name: str, names: dict[str, dict[Hashable, str]]) -> None:
        self._name, self._names = name, names
        self._states: dict[str, list[Hashable]] = {}
        self._subnet: dict[str, Any] = {}

    def design(
        self,
        variables: Mapping[str, Iterable[Hashable]] | None = None,
        /,
        **more: Iterable[Hashable],
    ) -> "Agent":
        """Declares variables with their values. One that two agents declare is shared."""
        for variable, values in {**(variables or {}), **more}.items():
            states = self._new_states(variable, values)
            names = self._name_states(variable, states, self._names.get(variable, {}))
            self._add("design", variable, [names[state] for state in states])
            self._names[variable], self._states[variable] = names, states
        return self

    def chance(
        self,
        name: str,
        states: Iterable[Hashable],
        table: Source,
        over: str | Sequence[str] | None = None,
    ) -> "Agent":
        """Declares a private chance variable. Its table is over its parents, and then itself.

        `over` names the parents. A function takes them, and returns a probability for each state.
        """
        listed = self._new_states(name, states)
        parents, cells = self._tabulator(name).probabilities(table, over, listed)
        names = list(self._name_states(name, listed, {}).values())
        numbers = self._numbers(name, {p: self._states[p] for p in parents} | {name: listed}, cells)
        self._add("chance", name, {"states": names, "parents": parents, "table": numbers})
        self._states[name] = listed
        return self

    def utility(
        self,
        name: str,
        table: Source,
        over: str | Sequence[str] | None = None,
        *,
        weight: float = 1,
    ) -> "Agent":
        """Adds a utility, or a cost if the objective is "min"."""
        parents, cells = self._tabulator(name).cells(table, over)
        numbers = self._numbers(name, {parent: self._states[parent] for parent in parents}, cells)
        self._add("utilities", name, {"weight": weight, "parents": parents, "table": numbers})
        return self

    @overload
    def constraint(
        self, table: Source, /, *, over: str | Sequence[str] | None = None
    ) -> "Agent": ...
    @overload
    def constraint(
        self, name: str, table: Source, /, *, over: str | Sequence[str] | None = None
    ) -> "Agent": ...
    def constraint(self, *given: Any, over: str | Sequence[str] | None = None) -> "Agent":
        """Allows only the combinations for which a table is true. A name is for error messages.

        A data frame lists the combinations that are allowed.
        """
        name, table = given if len(given) == 2 else ("constraint", *given)
        tabulator = self._tabulator(name)
        variables, cells = tabulator.cells(table, over, listed=True)
        if chance := [v for v in variables if v in self._subnet.get("chance", ())]:
            raise tabulator.error(f"`{chance[0]}` is a chance variable, and cannot be constrained")
        if odd := [cell for cell in cells if cell not in (True, False)]:
            raise tabulator.error(f"it must give True or False, and gives {odd[0]!r}")
        rows = product(*([self._names[v][state] for state in self._states[v]] for v in variables))
        forbidden = [row for row, allowed in zip(rows, cells, strict=True) if not allowed]
        if forbidden:
            constraint = {"over": variables, "forbid": forbidden}
            self._subnet.setdefault("constraints", []).append(constraint)
        return self

    def _tabulator(self, name: str) -> Tabulator:
        return Tabulator(self._name, name, self._states)

    def _add(self, section: str, name: str, entry: Any) -> None:
        if name in self._subnet.setdefault(section, {}):
            raise self._tabulator(name).error("it is declared twice")
        self._subnet[section][name] = entry

    def _new_states(self, variable: str, values: Iterable[Hashable]) -> list[Hashable]:
        error = self._tabulator(variable).error
        if variable in self._states:
            raise error("it is declared twice")
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise error("it needs a list of values")
        return list(values.tolist() if isinstance(values, np.ndarray) else values)

    def _name_states(
        self, variable: str, states: list[Hashable], known: Mapping[Hashable, str]
    ) -> dict[Hashable, str]:
        """Adds names for new values. Equal values, such as 1 and 1.0, have one name."""
        names = {state: _composed(str(state)) for state in states} | dict(known)
        if len(set(states)) < len(states) or len(set(names.values())) < len(names):
            raise self._tabulator(variable).error("two of its values are equal, or print alike")
        return names

    def _numbers(
        self, name: str, axes: Mapping[str, Sequence[Hashable]], cells: Sequence[Any]
    ) -> list[float]:
        numbers = [_number(cell) for cell in cells]
        for row, cell, number in zip(product(*axes.values()), cells, numbers, strict=True):
            if not math.isfinite(number):
                at = ", ".join(f"{v}={state!r}" for v, state in zip(axes, row, strict=True))
                raise self._tabulator(name).error(f"{cell!r} at ({at}) is not a finite number")
        return numbers


def _number(cell: Any) -> float:
    """An integer keeps all its digits. What is no number becomes NaN."""
    try:
        return int(cell) if isinstance(cell, Integral) else float(cell)
    except (TypeError, ValueError):
        return math.nan


def _composed(name: str) -> str:
    """A name as sepset keeps it."""
    return unicodedata.normalize("NFC", name)
