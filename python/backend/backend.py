"""maturin's build backend, with the `sepset` command built and added to the wheel.

maturin packs either an extension module or a binary. The wheel needs both, because a fleet's
processes and containers run the command with no interpreter.
"""

import contextlib
import json
import shutil
import subprocess
from argparse import ArgumentParser
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import maturin
from maturin import (  # noqa: F401
    get_requires_for_build_editable,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
)

Settings = Mapping[str, Any] | None


def build_wheel(folder: str, settings: Settings = None, metadata: str | None = None) -> str:
    with _scripts_folder() as scripts:
        shutil.copy(_build_command(settings), scripts)
        return maturin.build_wheel(folder, settings, metadata)


def build_editable(folder: str, settings: Settings = None, metadata: str | None = None) -> str:
    with _scripts_folder() as scripts:
        shutil.copy(_build_command(settings), scripts)
        return maturin.build_editable(folder, settings, metadata)


def build_sdist(folder: str, settings: Settings = None) -> str:
    with _scripts_folder():
        return maturin.build_sdist(folder, settings)


@contextlib.contextmanager
def _scripts_folder() -> Iterator[Path]:
    """The folder whose files pip installs as commands. It is removed, so that none goes stale."""
    data = Path(maturin.get_config()["data"])
    (data / "scripts").mkdir(parents=True, exist_ok=True)
    try:
        yield data / "scripts"
    finally:
        shutil.rmtree(data)


def _build_command(settings: Settings) -> str:
    """Builds the binary for the profile and target that maturin was given, and returns its path."""
    parser = ArgumentParser(allow_abbrev=False)
    parser.add_argument("--profile", default="release")
    parser.add_argument("--target")
    given, _ = parser.parse_known_args(maturin.get_maturin_pep517_args(settings))
    command = ["cargo", "build", "--locked", "--bin", "sepset", "--profile", given.profile]
    command += ["--target", given.target] if given.target else []
    said = subprocess.check_output([*command, "--message-format", "json-render-diagnostics"])
    (built,) = filter(None, (json.loads(line).get("executable") for line in said.splitlines()))
    return str(built)
