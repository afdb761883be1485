"""Follows the docs: writes their files, types their commands, and compares what those print."""

import re
import shutil

import pytest
from conftest import ROOT


def shorten(text):
    """Drops the last digits of long numbers, since `sum` rounds differently from Python 3.12 on."""
    return re.sub(r"(\.\d{9})\d+", r"\1", text)


def follow(sandbox, name):
    page = shorten((ROOT / "docs" / name).read_text())
    typed = 0
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", page, re.DOTALL | re.MULTILINE):
        if language in ("python", "yaml") and (file := re.match(r"# (\S+)", block)):
            (sandbox.folder / file[1]).write_text(block)
        elif language == "console":
            for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n|\n)*)", block, re.MULTILINE):
                # Three dots stand for some lines, or for the start of one.
                runs = [map(re.escape, run.split("...")) for run in shown.split("...\n")]
                expected = "(?:.*\n)*".join(map(".*".join, runs))
                printed = shorten(sandbox.shell(command))
                assert re.fullmatch(expected, printed), f"{command}\n{printed}"
                typed += 1
    assert typed == page.count("\n$ ") > 0


@pytest.mark.parametrize("name", ["tutorial.md", "python.md"])
def test_a_page_goes_as_it_says(sandbox, name):
    follow(sandbox, name)


def test_the_walkthrough_goes_as_it_says_and_so_does_its_report(sandbox):
    follow(sandbox, "walkthrough.md")
    if not shutil.which("chromium"):
        pytest.skip("the report needs Chromium")
    shown = sandbox.shell(
        "chromium --headless --no-sandbox --dump-dom --virtual-time-budget=3000 "
        "--disable-background-networking --no-proxy-server '--host-resolver-rules=MAP * ~NOTFOUND' "
        f"--user-data-dir=profile file://{sandbox.folder}/lossy/report.html"
    )
    cards = shown[shown.index("<main") : shown.index("</main>")]
    assert "Parts chose differently for a1: </b>east at a0, a5, a6, a7, a9, but stay" in cards
    assert cards.count("The world after step 20") == cards.count('src="data:image/svg+xml') == 2


def test_the_listings_of_the_python_page_run(sandbox):
    listings = r"^```python\n(.*?)^```"
    flags = re.DOTALL | re.MULTILINE
    for block in re.findall(listings, (ROOT / "docs/tutorial.md").read_text(), flags):
        (sandbox.folder / re.match(r"# (\S+)", block)[1]).write_text(block)
    (sandbox.folder / "examples").symlink_to(ROOT / "examples")
    blocks = re.findall(listings, (ROOT / "docs/python.md").read_text(), flags)
    (sandbox.folder / "page.py").write_text("\n".join(["import sepset", *blocks]))
    assert "optimal 0.77708976" in sandbox.shell("python page.py")
