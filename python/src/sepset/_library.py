"""Running scenarios and sweeps in this process."""

import functools
import json
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict

from sepset._errors import InputError
from sepset._json import plain
from sepset._results import Result, Runs, in_temporary_folder

if TYPE_CHECKING:
    from typing_extensions import Unpack

PathLike: TypeAlias = str | os.PathLike[str]
Scenario: TypeAlias = PathLike | Sequence[PathLike] | Mapping[str, Any]
"""A file, the files of one imported problem, or the keys that a file would have."""


class Options(TypedDict, total=False):
    """The options that `sepset run` and `sepset sweep` share."""

    seed: int
    set: Mapping[str, Any]
    loss: float
    outage: float
    load: PathLike | Result
    frozen: bool
    memory: str | int
    """Bytes, or a size such as "8GiB"."""
    approximate: bool
    algorithm: Literal["anneal", "dsa", "mgm", "max-sum"]
    rounds: int
    max_cells: int
    distribution: PathLike
    deadline: str | float
    """Seconds, or a duration such as "200ms". So are `patience` and `gather`."""
    patience: str | float
    gather: str | float


class RunOptions(Options, total=False):
    """Those, and the options of `sepset run` alone."""

    on: Literal["sim", "local", "compose", "kubernetes"]
    time: str | float
    out: PathLike
    image: str
    trace_budget: str | int
    trace_tables: bool
    trace_world: bool
    namespace: str
    storage_class: str
    pod: PathLike


def run(scenario: Scenario, **options: "Unpack[RunOptions]") -> Result:
    """Runs a scenario once, as `sepset run` does, but in the simulator unless `on` says otherwise.

    Without `out`, the trace and the report come from a temporary folder.
    """
    from sepset import _native

    given = _given(options, RunOptions)
    read = _native.Scenario(_encode(_scenario(scenario, given)))
    on = given.get("on", "sim")
    request = {
        "on": on,
        "worker": None if on == "sim" else _command(),
        **{name: given.get(name) for name in ("image", "namespace", "storage_class", "pod")},
        "trace_budget": str(given["trace_budget"]) if "trace_budget" in given else None,
        "trace_tables": given.get("trace_tables", False),
        "trace_world": given.get("trace_world", False),
    }

    def run_in(folder: PathLike | None) -> Result:
        absolute = None if folder is None else Path(folder).absolute()
        keys, text = read.run(_encode(request | {"out": absolute}))
        return Result(json.loads(keys), text)

    if "out" in given:
        return run_in(given["out"])
    if on != "sim" or read.is_foreign() or "time" in given:
        return in_temporary_folder(run_in)
    # Recording slows the simulator many times over, and the seed gives the same run later.
    began = time.monotonic()
    result = run_in(None)
    result._record_on_demand(lambda: in_temporary_folder(run_in), time.monotonic() - began)
    return result


def sweep(
    scenario: Scenario,
    vary: Mapping[str, Iterable[Any]] | None = None,
    runs: int = 25,
    *,
    baseline: Mapping[str, Any] | None = None,
    against: str | None = None,
    threads: int | None = None,
    out: PathLike | None = None,
    **options: "Unpack[Options]",
) -> Runs:
    """Runs every combination of the varied keys on `runs` seeds, as `sepset sweep` does.

    It writes files only if `out` names a folder for them.
    """
    from sepset import _native

    for key, values in (vary or {}).items():
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise InputError(f"`vary` needs a list of values for `{key}`")
    request = {
        "scenario": _scenario(scenario, _given(options, Options)),
        "vary": [(key, list(values)) for key, values in (vary or {}).items()],
        "runs": runs,
        "baseline": baseline or {},
        "against": against,
        "threads": threads,
        "out": out,
    }
    keys, text = _native.sweep(_encode(request))
    return Runs(json.loads(keys), text)


def _given(options: Mapping[str, Any], known: type) -> dict[str, Any]:
    """The options that have a value."""
    if unknown := options.keys() - known.__annotations__.keys():
        valid = ", ".join(known.__annotations__)
        raise TypeError(f"there is no option `{min(unknown)}`; the options are {valid}")
    return {name: value for name, value in options.items() if value is not None}


def _scenario(scenario: Scenario, given: Mapping[str, Any]) -> dict[str, Any]:
    request = {"seed": 0, **given, "files": [], "set": dict(given.get("set", {}))}
    if isinstance(scenario, Mapping):
        request["text"] = _encode(scenario)
    else:
        request["files"] = [scenario] if isinstance(scenario, str | os.PathLike) else scenario
    if "memory" in given:
        request["memory"] = str(given["memory"])
    for name in "deadline", "patience", "gather", "time":
        if name in given and not isinstance(given[name], str):
            request[name] = f"{round(given[name] * 1e6)}us"
    if (load := request.pop("load", None)) is not None:
        request["set"]["load"] = load if isinstance(load, Result) else Path(load).absolute()
    for name in "algorithm", "rounds":
        if name in request:
            request["set"][name] = request.pop(name)
    if request.pop("frozen", False):
        request["set"]["frozen"] = True
    return request


def _encode(value: Any) -> str:
    def convert(value: object) -> Any:
        if isinstance(value, Result):
            value = value.folder
        return os.fspath(value) if isinstance(value, os.PathLike) else plain(value)

    return json.dumps(value, default=convert, ensure_ascii=False)


@functools.cache
def _command() -> str:
    """The `sepset` that came with this package, whose folder need not be on PATH."""
    # Importing it is slow, and every policy imports this module.
    import importlib.metadata

    files = importlib.metadata.files("sepset") or ()
    return next((str(file.locate()) for file in files if file.name == "sepset"), "sepset")
