"""The sepset agent runtime: write its policies and worlds, and run its scenarios.

Subclass `Policy` or `World`, and pass the class to `serve`. The runtime starts the program,
keeps the links, and does all the coordinating. `run`, `sweep` and `Model` drive the runtime.
"""

from sepset._errors import Error, InputError
from sepset._library import run, sweep
from sepset._model import Agent, Model
from sepset._policy import Feedback, Policy, Proposal, Table, Wave, make_policy
from sepset._results import Result, Runs
from sepset._serve import serve
from sepset._world import LinkQuality, Payoff, World, make_world

__all__ = [
    "Agent",
    "Error",
    "Feedback",
    "InputError",
    "LinkQuality",
    "Model",
    "Payoff",
    "Policy",
    "Proposal",
    "Result",
    "Runs",
    "Table",
    "Wave",
    "World",
    "make_policy",
    "make_world",
    "run",
    "serve",
    "sweep",
]
