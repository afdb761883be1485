"""What a Python world and its policies put on record, and the links that the world sets."""

import json
import shutil
from pathlib import Path

import pytest
from conftest import BACK_ENDS, PATIENCE


def rovers(sandbox, *, world=None, policy=None, **keys):
    shutil.copy(Path(__file__).with_name("rovers.py"), sandbox.folder)
    sandbox.scenario(
        agents=2,
        links=[{"between": ["a0", "a1"], "variables": ["x"]}],
        variables={"x": 2},
        world={"command": "python rovers.py", "settings": world or {}},
        policy={"command": "python rovers.py", "settings": policy or {}},
        **{"steps": 3} | keys,
    )


def events(sandbox, kind):
    return list(
        map(json.loads, sandbox.shell(f"sepset trace run --json --kind {kind}").splitlines())
    )


@pytest.mark.parametrize("on", ["local", "sim"])
def test_a_run_keeps_metrics_pictures_actions_and_prints(sandbox, on):
    rovers(sandbox, episodes=2)
    assert sandbox.run(f"--on {on} --out run --trace-world")["metrics"] == {"heard": 12}
    assert [event["metrics"] for event in events(sandbox, "metrics")] == [{"heard": 2}] * 6
    drawn = [f"<svg><text>{time}</text></svg>" for time in [1, 2, 3] * 2]
    assert [event["svg"] for event in events(sandbox, "picture")] == drawn
    act = events(sandbox, "act")[5]
    seen = [act[key] for key in ("step", "agent", "observation", "action", "reward")]
    assert seen == [2, "a1", {"gap": [2, 1]}, 1, 0.5]
    run = sandbox.folder / "run"
    assert (run / "coordinator/printed.log").read_text() == "step 0\nstep 1\nstep 2\n" * 2
    printed = "".join(f"at {step}\ncareful\n" for step in range(6))
    assert (run / "agents/1-a1/printed.log").read_text() == printed


def test_only_what_is_asked_for_is_drawn_or_recorded(sandbox):
    rovers(sandbox)
    sandbox.run("--on sim --no-record")
    assert not (sandbox.folder / "drawn").exists()
    sandbox.run("--on sim --out run")
    assert events(sandbox, "picture")
    assert not events(sandbox, "act")


def test_a_print_appears_before_its_call_returns_and_a_traceback_is_kept(sandbox):
    rovers(sandbox, policy={"waits": True, "fails": 1})
    with sandbox.start("sepset run scenario.json --out run") as process:
        # Each policy waits in its first call until this has seen what it printed.
        assert any(line == "a1 | at 0\n" for line in process.stderr)
        (sandbox.folder / "go").touch()
        process.communicate(timeout=PATIENCE)
    kept = (sandbox.folder / "run/agents/1-a1/printed.log").read_text()
    assert kept.endswith("ValueError: out of ideas\n")


def test_a_links_loss_follows_the_world_alike_on_every_back_end(sandbox):
    rovers(sandbox, world={"quality": {"loss": 0.5}}, steps=20, resend=False)
    first, *others = [sandbox.run(f"--on {on}")["history"] for on in BACK_ENDS]
    assert others == [first, first]
    assert first[:2] == [2, 2]
    assert set(first) == {0, 1, 2}


def test_a_links_delay_and_rate_take_their_time(sandbox):
    rovers(sandbox, world={"quality": {"delay": 2, "rate": 32}})
    assert sandbox.run("--on sim --out run")["history"] == [2, 2, 2]
    # Each wave is held for two seconds: the rovers' own, collect and distribute. The first and
    # the last carry one value, whose 32 bits take a second more.
    assert [round(event["time"]) for event in events(sandbox, "play")] == [0, 0, 8]


@pytest.mark.parametrize(
    ("world", "cause"),
    [
        ({"quality": {"loss": 2}}, "link a0 - a1: `loss` is a chance from 0 to 1, not 2"),
        ({"picture": 7}, "`draw` must return SVG as a str, not int"),
    ],
)
def test_nonsense_from_the_world_is_named(sandbox, world, cause):
    rovers(sandbox, world=world)
    assert cause in sandbox.run("--on sim", exits=1)["failed_processes"]["coordinator"]


def test_a_world_may_use_the_names_of_optional_methods_for_other_things(sandbox):
    rovers(sandbox)
    program = sandbox.folder / "rovers.py"
    text = program.read_text().replace("def draw(self)", "def draw(self, cards)")
    program.write_text(text.replace("def quality(self, a, b)", "def quality(self)"))
    assert sandbox.run("--on sim")["status"] == "finished"
