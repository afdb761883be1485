"""Policies, and what they answer with."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import Any, ClassVar, Literal, TypeAlias, TypeVar

from numpy.typing import ArrayLike

from sepset._seeding import seed_global_generators


@dataclass(slots=True)
class Table:
    """A utility for each configuration of some variables. `-math.inf` forbids one."""

    variables: str | Sequence[str]
    utilities: ArrayLike
    """An array with one axis for each variable."""


@dataclass(slots=True)
class Proposal:
    """Tables for the fleet to maximise the sum of, and how its choice becomes an action."""

    tables: Sequence[Table]
    act_on: str | Sequence[str]
    """The variable whose chosen value is the action. Several give a list of values."""
    actions: Sequence[Any] = ()
    """Other actions to take instead: one for each value of `act_on`, the last variable fastest."""
    unreachable: Literal["worst", "mean"] | Mapping[str, int | str] = "worst"
    """What the tables take a variable to be if its owner is out of reach."""


@dataclass(slots=True)
class Feedback:
    """How a step went."""

    step: int
    action: Any
    reward: float
    world_utility: float | None
    """None unless the scenario broadcasts it."""
    choices: Mapping[str, int | str]
    """The value of each of this agent's variables that was chosen, if it made a proposal."""
    partial: bool = False
    """Whether the plan lacked some agents' tables, or the owner of a variable that it named."""
    reachable: Sequence[str] = ()
    """The agents that planned together with this one, itself included."""
    legal: bool = True
    """False if no plan was legal for them, so that the world's default action was taken."""


Message: TypeAlias = Mapping[str, float | str] | Table | Sequence[Table]
"""What a neighbour can be told: values by variable, or tables."""


@dataclass(slots=True)
class Wave:
    """Messages for a policy to yield. The `yield` gives what it heard, by neighbour."""

    to_all: Message | None = None
    to_each: Mapping[str, Message] | None = None


class Policy(ABC):
    """One agent's way of deciding. A run, or a restart, makes an instance with no arguments.

    These attributes are set before `__init__` is called.
    """

    wants_arrays: ClassVar[bool] = False
    """Whether NumPy arrays in an observation arrive as arrays, and not as lists."""

    name: str
    settings: Mapping[str, Any]
    """From the scenario."""
    variables: Mapping[str, Sequence[int] | Sequence[str]]
    """The values of each variable that its tables may name."""
    neighbours: Mapping[str, Sequence[str]]
    """The variables that it shares with each neighbour."""
    seed: int
    """Derived from the run's seed and the agent's name."""
    frozen: bool = False
    """Whether the run is an evaluation, in which `learn` is never called."""

    step: int = 0
    """The step being decided or learned from, counting from 0 through all episodes."""
    episode: int = 0
    """The episode of that step."""
    down: Sequence[str] = ()
    """The neighbours whose links are down in this step."""
    legal: Sequence[Any] | None = None
    """The actions that the world allows in this step, if it says."""
    _call = "start"

    @cached_property
    def random(self) -> Random:
        """The agent's own randomness. It is seeded afresh for each call, and needs no saving."""
        return Random(f"{self.seed} {self.step} {self._call}")

    @abstractmethod
    def act(self, observation: Any) -> Any:
        """Returns a `Proposal`, or an action: anything that JSON can hold. It may yield first."""

    def learn(self, feedback: Feedback) -> Generator[Wave, Any, None] | None:
        """Takes the feedback on a step. It may yield."""
        return None

    def share(self, message: Message) -> Wave:
        """When yielded, tells every neighbour one message and waits for theirs."""
        return Wave(to_all=message)

    def send(self, messages: Mapping[str, Message]) -> Wave:
        """When yielded, tells some neighbours a message each and waits for those of all."""
        return Wave(to_each=messages)

    def episode_ended(self) -> None:  # noqa: B027
        """Follows an episode's last feedback."""

    def save(self) -> bytes | None:
        """All that it remembers between steps. None promises that it remembers nothing."""
        return None

    def restore(self, saved: bytes) -> None:
        """Takes up what `save` returned before a restart, or at the end of a loaded run."""
        raise NotImplementedError("a policy that saves must also restore")

    def close(self) -> None:  # noqa: B027
        """Ends a run."""


P = TypeVar("P", bound=Policy)


def make_policy(
    kind: type[P],
    name: str = "a0",
    *,
    settings: Mapping[str, Any] | None = None,
    variables: Mapping[str, int | Sequence[str]] | None = None,
    neighbours: Mapping[str, Sequence[str]] | None = None,
    seed: int = 0,
    frozen: bool = False,
) -> P:
    """Makes a policy as a run would, so that a test can call it with no fleet.

    `variables` gives each one's states, or their number.
    """
    policy = kind.__new__(kind)
    policy.name, policy.seed, policy.settings = name, seed, settings or {}
    policy.variables = {
        variable: range(values) if isinstance(values, int) else tuple(values)
        for variable, values in (variables or {}).items()
    }
    policy.neighbours = {other: tuple(shared) for other, shared in (neighbours or {}).items()}
    if frozen:
        policy.frozen = True
    seed_global_generators(seed)
    kind.__init__(policy)
    return policy
