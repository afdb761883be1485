"""Write a policy or a world for the sepset agent runtime.

Subclass `Policy` or `World`, and pass the class to `serve`. The runtime starts the program,
keeps the links, and does all the coordinating.
"""

from sepset._policy import Feedback, Policy, Proposal, Table, Wave, make_policy
from sepset._serve import serve
from sepset._world import Payoff, World, make_world

__all__ = [
    "Feedback",
    "Payoff",
    "Policy",
    "Proposal",
    "Table",
    "Wave",
    "World",
    "make_policy",
    "make_world",
    "serve",
]
