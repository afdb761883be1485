"""Worlds, and the service that `sepset.v1.World` makes of one."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any, TypeVar

from sepset._json import decode, encode, write_observation
from sepset._seeding import seed_global_generators
from sepset.v1 import external_pb2 as pb


@dataclass(slots=True)
class Payoff:
    """What a step was worth."""

    utility: float
    """The world utility. A run's value is its sum over the steps."""
    rewards: Mapping[str, float] = field(default_factory=dict)
    """By agent. One that is left out gets 0."""
    metrics: Mapping[str, float] = field(default_factory=dict)
    """Any other named numbers. The result has the sum of each."""


class World(ABC):
    """An environment. Each episode gets a new instance, made with no arguments.

    The same seed and actions must always give the same run, because a restarted coordinator
    replays them. These attributes are set before `__init__` is called.
    """

    agents: Sequence[str]
    settings: Mapping[str, Any]
    """From the scenario."""
    steps: int
    """The most steps that the episode has."""
    episode: int = 0
    """Counts from 0."""
    seed: int
    """The run's seed, plus `episode`."""
    random: Random
    """Seeded with `seed`."""

    @abstractmethod
    def observe(self, agent: str) -> Any:
        """What one agent perceives now: JSON values and NumPy arrays. None puts it out of play."""

    @abstractmethod
    def step(self, actions: Mapping[str, Any]) -> Payoff:
        """Applies the joint action. An agent that is absent or out of play has None."""

    def legal(self, agent: str) -> Sequence[Any] | None:
        """The actions that an agent may take now. With a list, a bad action fails its policy."""
        return None

    def is_up(self, a: str, b: str) -> bool:
        """Whether the link between two agents works now."""
        return True

    def is_over(self) -> bool:
        """Whether the episode has ended before its last step."""
        return False

    def close(self) -> None:  # noqa: B027
        """Ends an episode."""


W = TypeVar("W", bound=World)


def make_world(
    kind: type[W],
    agents: int | Sequence[str],
    *,
    settings: Mapping[str, Any] | None = None,
    steps: int = 100,
    seed: int = 0,
    episode: int = 0,
) -> W:
    """Makes a world as a run would, so that a test can call it with no fleet.

    A number of `agents` are named a0, a1 and so on.
    """
    world = kind.__new__(kind)
    world.agents = tuple([f"a{i}" for i in range(agents)] if isinstance(agents, int) else agents)
    world.settings, world.steps, world.episode = settings or {}, steps, episode
    world.seed, world.random = seed, Random(seed)
    seed_global_generators(seed)
    kind.__init__(world)
    return world


def host(kind: type[World], requests: Iterator[pb.WorldRequest]) -> Iterator[pb.WorldAnswer]:
    """Serves one episode."""
    reset = next(requests).reset
    agents, settings = tuple(reset.agents), decode(reset.settings)
    world = make_world(
        kind, agents, settings=settings, steps=reset.steps, seed=reset.seed, episode=reset.episode
    )

    def answer(payoff: Payoff) -> pb.WorldAnswer:
        if not isinstance(payoff, Payoff):
            raise TypeError(f"`step` must return a Payoff, not {type(payoff).__name__}")
        if strangers := payoff.rewards.keys() - agents:
            raise KeyError(f"rewards are given to {strangers}, but the agents are {agents}")
        answer = pb.WorldAnswer(
            rewards=[payoff.rewards.get(agent, 0.0) for agent in agents],
            metrics={name: float(number) for name, number in payoff.metrics.items()},
            utility=payoff.utility,
            over=bool(world.is_over()),
        )
        if not answer.over:
            for agent in agents:
                _write_view(world, agent, answer.views.add())
            answer.links_up.extend(bool(world.is_up(ends.a, ends.b)) for ends in reset.links)
        return answer

    yield answer(Payoff(0.0))
    for request in requests:
        yield answer(world.step(dict(zip(agents, map(decode, request.step.actions), strict=True))))
    world.close()


def _write_view(world: World, agent: str, view: pb.View) -> None:
    observation = world.observe(agent)
    if observation is not None:
        write_observation(observation, view)
        if (legal := world.legal(agent)) is not None:
            view.legal = encode(legal)
