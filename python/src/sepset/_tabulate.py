"""From a function, an array or a data frame to a table's cells, the last variable fastest."""

import inspect
import math
import sys
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from sepset._errors import InputError

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = "Callable[..., Any] | ArrayLike | pd.DataFrame | pd.Series[Any]"
_Over: TypeAlias = str | Sequence[str] | None

# What the reader of scenarios allows. Past it, tabulating would only waste hours.
_MOST_CELLS = 2**27


@dataclass
class Tabulator:
    """Makes one table of one agent."""

    agent: str
    name: str
    states: Mapping[str, Sequence[Hashable]]
    """The values of each variable that the agent has declared."""

    def error(self, cause: str) -> InputError:
        return InputError(f"agent `{self.agent}`: `{self.name}`: {cause}")

    def cells(self, source: Any, over: _Over, listed: bool = False) -> tuple[list[str], list[Any]]:
        """A table's variables and cells. With `listed`, a data frame's rows are the true cells."""
        if _is_frame(source):
            return self._of_frame(source, over, listed)
        if callable(source):
            return self._of_function(source, over)
        # Without `over`, an array has an axis for each variable, or is one number.
        array = np.asarray(source, dtype=object)
        variables = self._checked(
            (list(self.states) if array.ndim else []) if over is None else over
        )
        shape = tuple(len(self.states[variable]) for variable in variables)
        if array.shape != shape:
            hint = "; name its axes with `over`" if over is None else ""
            raise self.error(f"its shape is {array.shape}, but {variables} need {shape}{hint}")
        return variables, array.ravel().tolist()

    def probabilities(
        self, source: Any, over: _Over, own: Sequence[Hashable]
    ) -> tuple[list[str], list[Any]]:
        """The parents and cells of the chance variable `name`, whose states are `own`."""
        if callable(source):
            parents, rows = self._of_function(source, over)
            return parents, [cell for row in rows for cell in self._row(row, own)]
        if over is None and _is_frame(source):
            over = [column for column in self._long(source).columns if column in self.states]
        elif over is None:
            over = list(self.states) if np.ndim(source) > 1 else []
        parents = self._checked(over)
        with_own = replace(self, states={**self.states, self.name: own})
        return parents, with_own.cells(source, [*parents, self.name])[1]

    def _row(self, row: Any, own: Sequence[Hashable]) -> Any:
        if isinstance(row, Mapping) and row.keys() <= set(own):
            return [row.get(state, 0) for state in own]
        if np.shape(row) != (len(own),):
            raise self.error(f"it must give a probability for each of {own}, and gives {row!r}")
        return row

    def _checked(self, over: str | Sequence[str]) -> list[str]:
        variables = [over] if isinstance(over, str) else list(over)
        for variable in variables:
            if variable not in self.states:
                declared = ", ".join(self.states) or "nothing"
                raise self.error(
                    f"`{variable}` is unknown; so far the agent has declared {declared}"
                )
        size = math.prod(len(self.states[variable]) for variable in variables)
        if size > _MOST_CELLS:
            raise self.error(f"its table has {size} cells, and the most is {_MOST_CELLS}")
        return variables

    def _rows(self, variables: Sequence[str]) -> "product[tuple[Hashable, ...]]":
        return product(*(self.states[variable] for variable in variables))

    def _of_function(
        self, function: Callable[..., Any], over: _Over
    ) -> tuple[list[str], list[Any]]:
        if over is not None:
            variables = self._checked(over)
            return variables, [function(*row) for row in self._rows(variables)]
        # A parameter with a default that names no variable is the function's own.
        parameters = inspect.signature(function).parameters.values()
        named = [p.name for p in parameters if p.name in self.states or p.default is p.empty]
        variables = self._checked(named)
        rows = self._rows(variables)
        return variables, [function(**dict(zip(variables, row, strict=True))) for row in rows]

    def _long(self, frame: Any) -> Any:
        """The data with a column for each variable, wherever their labels were."""
        known = {*self.states, self.name}
        if frame.ndim == 2 and frame.columns.name in known:
            frame = frame.stack()
        if frame.ndim == 1:
            frame = frame.to_frame(name="(value)")
        return frame.reset_index([level for level in frame.index.names if level in known])

    def _of_frame(self, frame: Any, over: _Over, listed: bool) -> tuple[list[str], list[Any]]:
        frame = self._long(frame)
        columns = list(frame.columns)
        variables = self._checked(
            [c for c in columns if c in self.states] if over is None else over
        )
        if not variables or not set(variables) <= set(columns):
            raise self.error(
                f"its columns {columns} must name its variables, of {list(self.states)}"
            )
        others = [column for column in columns if column not in variables]
        others = [self.name] if self.name in others else others
        if len(others) != 1 and not (listed and not others):
            raise self.error(f"it needs one column of values, or one called `{self.name}`")
        values = frame[others[0]].tolist() if others else [True] * len(frame)
        keys = zip(*(frame[variable].tolist() for variable in variables), strict=True)
        cells: dict[tuple[Hashable, ...], Any] = {}
        for key, value in zip(keys, values, strict=True):
            if key in cells and cells[key] != value:
                raise self.error(f"it has two values for {variables} = {key}")
            cells[key] = value
        rows = list(self._rows(variables))
        if listed and cells and cells.keys().isdisjoint(rows):
            raise self.error(f"no row has declared values of {variables}; check the columns' types")
        # Beside a column of truth values, a row that is left out could mean either.
        lacking = next((row for row in rows if row not in cells), None)
        if lacking is not None and others:
            raise self.error(f"it has no row for {variables} = {lacking}")
        return variables, [cells.get(row, False) for row in rows]


def _is_frame(source: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(source, pandas.DataFrame | pandas.Series)
