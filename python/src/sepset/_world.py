"""Worlds, and the service that `sepset.v1.World` makes of one."""

import inspect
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


@dataclass(frozen=True, slots=True)
class LinkQuality:
    """How well a link works in one step, in each direction. The default is a perfect link."""

    loss: float = 0.0
    """The chance that a transmission vanishes. At 1 the link is down."""
    delay: float = 0.0
    """The seconds for which a transmission is held."""
    rate: float | None = None
    """The bits a second that it carries, if that is limited."""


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

    def quality(self, a: str, b: str) -> LinkQuality:
        """How well the link between two agents works now."""
        return LinkQuality()

    def draw(self) -> str | None:
        """The world after a step, as an SVG document. It must leave the world as it is.

        Only a recorded run asks for it, and a long one not after every step.
        """
        return None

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

    has_picture, has_quality = _overrides(world, "draw"), _overrides(world, "quality", "a", "b")

    def answer(payoff: Payoff, *, draws: bool) -> pb.WorldAnswer:
        if not isinstance(payoff, Payoff):
            raise TypeError(f"`step` must return a Payoff, not {type(payoff).__name__}")
        if strangers := payoff.rewards.keys() - agents:
            raise KeyError(f"rewards are given to {strangers}, but the agents are {agents}")
        answer = pb.WorldAnswer(
            rewards=[payoff.rewards.get(agent, 0.0) for agent in agents],
            metrics={name: float(number) for name, number in payoff.metrics.items()},
            utility=payoff.utility,
            over=bool(world.is_over()),
            picture=_picture(world) if draws and has_picture else None,
        )
        if not answer.over:
            for agent in agents:
                _write_view(world, agent, answer.views.add())
            answer.links_up.extend(bool(world.is_up(ends.a, ends.b)) for ends in reset.links)
            if has_quality:
                answer.quality.extend(_quality(world, ends) for ends in reset.links)
        return answer

    yield answer(Payoff(0.0), draws=False)
    for request in requests:
        actions = dict(zip(agents, map(decode, request.step.actions), strict=True))
        yield answer(world.step(actions), draws=request.step.draw)
    world.close()


def _overrides(world: World, name: str, *arguments: str) -> bool:
    """Whether a world has this optional method. It may use the name for something of its own."""
    try:
        inspect.signature(getattr(world, name)).bind(*arguments)
    except (TypeError, ValueError):
        return False
    return getattr(type(world), name) is not getattr(World, name)


def _picture(world: World) -> str | None:
    picture = world.draw()
    if not isinstance(picture, str | None):
        raise TypeError(f"`draw` must return SVG as a str, not {type(picture).__name__}")
    return picture


def _quality(world: World, ends: pb.Ends) -> pb.LinkQuality:
    quality = world.quality(ends.a, ends.b)
    if not isinstance(quality, LinkQuality):
        raise TypeError(f"`quality` must return a LinkQuality, not {type(quality).__name__}")
    return pb.LinkQuality(loss=quality.loss, delay=quality.delay, rate=quality.rate)


def _write_view(world: World, agent: str, view: pb.View) -> None:
    observation = world.observe(agent)
    if observation is not None:
        write_observation(observation, view)
        if (legal := world.legal(agent)) is not None:
            view.legal = encode(legal)
