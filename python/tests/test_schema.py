"""The JSON Schema, as an editor would apply it."""

import json
import subprocess

import jsonschema
import pytest
import yaml
from conftest import PROGRAM, ROOT

SCHEMA = json.loads(subprocess.check_output([PROGRAM, "schema"]))
VALIDATOR = jsonschema.validators.validator_for(SCHEMA)(SCHEMA)
FILES = {path: yaml.safe_load(path.read_text()) for path in (ROOT / "examples").rglob("*.yaml")}


def test_the_schema_is_valid():
    VALIDATOR.check_schema(SCHEMA)


@pytest.mark.parametrize("path", [p for p, keys in FILES.items() if "kind" in keys], ids=str)
def test_every_example_is_valid(path):
    VALIDATOR.validate(FILES[path])


@pytest.mark.parametrize(
    "scenario",
    [
        {"kind": "congestion", "comunication": 0.4},
        {"kind": "expedition", "planner": "astar"},
        {"kind": "expedition", "faults": [{"loss": 20}]},
        {"kind": "design"},
    ],
)
def test_a_mistake_is_flagged(scenario):
    with pytest.raises(jsonschema.ValidationError):
        VALIDATOR.validate(scenario)
