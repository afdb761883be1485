"""What a run and a sweep return."""

import html
import json
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sepset._errors import Error

if TYPE_CHECKING:
    import pandas as pd


# A notebook shows a run's report unasked only if recording it again will be quick.
_QUICK_SECONDS, _QUICK_MESSAGES = 1, 100_000


class Result:
    """How a run ended. `result["key"]` gives any key of `sepset run --json`."""

    def __init__(self, keys: dict[str, Any], text: str) -> None:
        self._keys, self._text = keys, text
        self.status: str = keys["status"]
        self.value: float | None = keys["value"]
        self.history: list[float] = keys["history"]
        """The world utility of each step."""
        self.degraded: list[int] = keys["degraded"]
        """The steps that lacked an agent, a message or a legal plan."""
        self.assignment: dict[str, Any] | None = keys.get("assignment")
        """The state chosen for each variable of a design."""
        self.episodes: list[float] = keys.get("episodes", [])
        self.metrics: dict[str, float] = keys.get("metrics", {})
        self.messages: int = keys["messages"]
        self.bytes: int = keys["bytes"]
        self.missing: list[str] = keys["missing"]
        self.failed_processes: dict[str, str] = keys.get("failed_processes", {})
        """The cause of each failure of a world or a policy, by process."""
        self.seed: int = keys["seed"]
        self._rerun: Callable[[], Result] | None = None
        self._recording: Result | None = None
        self._is_quick = True

    @property
    def folder(self) -> Path:
        """The run folder. Unless `out` named it, it is removed with this object."""
        if self._rerun is None:
            return Path(self["run"])
        self._recording = self._recording or self._rerun()
        if self._recording.history != self.history:
            raise Error("the run went otherwise when it was recorded; run it with `out`")
        return self._recording.folder

    def __getitem__(self, key: str) -> Any:
        return self._keys[key]

    def __repr__(self) -> str:
        return self._text.rstrip()

    def to_dict(self) -> dict[str, Any]:
        """What `sepset run --json` prints."""
        return dict(self._keys)

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each step, with its world `utility` and whether it was `degraded`."""
        import pandas as pd

        steps = pd.RangeIndex(len(self.history), name="step")
        return pd.DataFrame({"utility": self.history, "degraded": steps.isin(self.degraded)}, steps)

    def trace(self) -> Iterator[dict[str, Any]]:
        """Every event in causal order, as `sepset trace --json` prints it."""
        from sepset import _native

        # As a generator it holds `self`, and so keeps a temporary folder until it is done.
        yield from map(json.loads, _native.Events(self.folder))

    def report(self) -> str:
        """The page of `sepset report`, as HTML."""
        from sepset import _native

        return _native.report(self.folder)

    def _repr_html_(self) -> str:
        if not (self._is_quick or self._recording):
            return f"<pre>{html.escape(repr(self))}</pre>"
        # The frame keeps the page's script and styles apart from the notebook's.
        frame = 'sandbox="allow-scripts" style="width: 100%; height: 48em; border: 0"'
        return f'<iframe {frame} srcdoc="{html.escape(self.report())}"></iframe>'

    def _record_on_demand(self, rerun: Callable[[], "Result"], seconds: float) -> None:
        self._rerun = rerun
        work = self.messages + len(self.history)
        self._is_quick = seconds < _QUICK_SECONDS and work < _QUICK_MESSAGES


def in_temporary_folder(run_in: Callable[[Path], Result]) -> Result:
    """Records a run in a folder that lasts as long as its result."""
    folder = Path(tempfile.mkdtemp(prefix="sepset-run-"))
    try:
        result = run_in(folder)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    weakref.finalize(result, shutil.rmtree, folder, ignore_errors=True)
    return result


class Runs:
    """What a sweep found. It iterates over a dict for each run, and prints as the command does."""

    def __init__(self, keys: dict[str, Any], text: str) -> None:
        self._text = text
        metrics = sorted({name for _, run in keys["runs"] for name in run.get("metrics", ())})
        self._rows = [_row(settings, run, metrics) for settings, run in keys["runs"]]
        self.summaries: list[dict[str, Any]] = keys["summaries"]
        """For each combination, a row of `sepset sweep --json`."""

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        return self._text.rstrip()

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each run, with the columns of `runs.csv`."""
        import pandas as pd

        return pd.DataFrame(self._rows).astype({"value": float})


def _row(settings: Mapping[str, Any], run: Mapping[str, Any], metrics: list[str]) -> dict[str, Any]:
    # `steps` may be a varied key.
    columns = {key: run[key] for key in ("seed", "status", "value")}
    columns["steps_played"] = run["steps"]
    columns |= {key: run[key] for key in ("degraded_steps", "messages", "bytes")}
    row = {**settings, **columns}
    for name in metrics:
        row[f"metrics.{name}" if name in row else name] = run.get("metrics", {}).get(name, 0.0)
    return row
