"""`sepset.run` and `sepset.sweep`, which must say what the command says."""

import gc
import html
import json
import os
import signal
import sys
import threading

import numpy as np
import pytest
from conftest import ROOT, wait_for

import sepset

EBIKE = ROOT / "examples/ebike.yaml"
GAME = {"kind": "congestion", "agents": np.int64(10), "steps": 20}


@pytest.mark.parametrize("on", ["sim", "local"])
def test_a_run_has_the_result_of_the_command(sandbox, on):
    result = sepset.run(EBIKE, on=on, seed=3, set={"agents.frame.weight": 0.5}, patience=30)
    flags = "--seed 3 --set agents.frame.weight=0.5 --no-record"
    printed = json.loads(sandbox.shell(f"sepset run {EBIKE} {flags} --json"))
    assert result.to_dict() | {"run": None} == printed
    assert (result.status, result.assignment) == ("optimal", printed["assignment"])
    assert f"{result!r}\n" == sandbox.shell(f"sepset run {EBIKE} {flags}")


def test_a_result_has_a_report_and_a_data_frame():
    result = sepset.run(GAME, outage=0.3)
    assert html.escape(result.report()) in result._repr_html_()
    assert result.to_pandas().query("degraded").index.tolist() == result.degraded != []


def test_a_temporary_folder_lasts_as_long_as_its_trace_is_read():
    result = sepset.run(GAME)
    folder, messages, events = result.folder, result.messages, result.trace()
    del result
    gc.collect()
    sends = [event for event in events if event["event"] == "send" and "values" in event]
    assert len(sends) == messages
    del events
    gc.collect()
    assert not folder.exists()


def test_a_run_is_kept_in_out(sandbox):
    assert sepset.run(GAME, out=sandbox.folder / "kept").history == sepset.run(GAME).history
    gc.collect()
    sandbox.shell("sepset verify kept")


def test_a_notebook_does_not_record_a_long_run_unasked():
    result = sepset.run(GAME | {"utility": "du", "steps": 2000})
    assert result._repr_html_().startswith("<pre>status    finished")


def test_a_sweep_has_a_row_for_each_run():
    runs = sepset.sweep(
        GAME, vary={"utility": ["du", "team"], "steps": range(5, 7)}, runs=3, seed=4
    )
    frame = runs.to_pandas()
    assert len(frame) == len(runs) == 12
    row = frame.query("utility == 'team' and steps == 6 and seed == 5").iloc[0]
    alone = sepset.run(GAME | {"utility": "team", "steps": 6}, seed=5)
    assert (row.value, row.steps_played) == (alone.value, 6)
    means = frame.groupby(["utility", "steps"]).value.mean().tolist()
    assert means == pytest.approx([summary["mean"] for summary in runs.summaries])


@pytest.mark.parametrize(
    ("scenario", "options", "cause"),
    [
        (GAME | {"step": 3}, {}, "unknown key `step`"),
        ("absent.yaml", {}, "absent.yaml"),
        (GAME, {"on": "cloud"}, "cloud"),
        (GAME, {"on": "kubernetes", "pod": "absent-pod.yaml"}, "absent-pod.yaml"),
        (GAME, {"seed": -1}, "-1"),
        (GAME, {"memory": "plenty"}, "memory"),
        (GAME, {"patience": 0}, "the least is 1ms"),
    ],
)
def test_bad_input_raises_with_its_cause(scenario, options, cause):
    with pytest.raises(sepset.InputError, match=cause):
        sepset.run(scenario, **options)


def test_an_unknown_option_is_named():
    with pytest.raises(TypeError, match="no option `outages`"):
        sepset.run(GAME, outages=0.1)


def test_a_python_fleet_runs_from_the_library(sandbox, monkeypatch):
    sandbox.talkers(does="shares")
    monkeypatch.chdir(sandbox.folder)
    command = [sys.executable, "talkers.py"]
    keys = {"world.command": command, "policy.command": command}
    result = sepset.run("scenario.json", set=keys)
    assert sepset.sweep("scenario.json", runs=2, set=keys).to_pandas().late.tolist() == [0, 0]
    assert (result.status, result.metrics["steps"]) == ("finished", 2)
    keys["policy.settings.does"] = "remembers"
    sepset.run("scenario.json", set=keys, load=result, frozen=True)
    assert sandbox.actions()[1]["a0"] == [0, True, [0, 1, "end"]]


def test_ctrl_c_stops_a_run_and_keeps_its_steps(sandbox):
    # A shell starts its background jobs with SIGINT ignored, and Python leaves it so.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    out = sandbox.folder / "run"

    def interrupt():
        wait_for((out / "run.json").exists)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        sepset.run(GAME | {"steps": 10**8}, out=out)
    assert json.loads((out / "result.json").read_text())["status"] == "incomplete"
