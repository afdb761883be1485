"""A world made of any PettingZoo parallel environment.

    world:
      command: python -m sepset.pettingzoo
      settings: {env: mpe2.simple_spread_v4, arguments: {N: 3}}

`env` is a module that has `parallel_env`, or an id in PettingZoo's registry. For anything else,
override `PettingZoo.make`.
"""

import importlib
from collections.abc import Mapping, Sequence
from typing import Any

import pettingzoo
from pettingzoo import AECEnv, ParallelEnv

from sepset import Payoff, World, serve
from sepset._picture import pixels_as_svg
from sepset._spaces import check_supported, legal_actions, to_member


class PettingZoo(World):
    """The world utility is the sum of the rewards. An absent agent takes its first legal action.

    The scenario's agents stand for the environment's: by name if the names are the same, and
    otherwise in order.
    """

    def __init__(self) -> None:
        self.env = self.make()
        if isinstance(self.env, AECEnv):
            raise _turn_based(str(self.env))
        self.observations, self.infos = self.env.reset(seed=self.seed)
        self.ids: dict[str, Any] = {}
        possible = list(getattr(self.env, "possible_agents", None) or ())
        if possible and len(possible) != len(self.agents):
            raise ValueError(f"the scenario needs {len(possible)} agents, for {possible}")
        self._assign(possible or self.env.agents)

    def make(self) -> ParallelEnv[Any, Any, Any]:
        """Builds the environment from the scenario's settings."""
        if "env" not in self.settings or self.settings.keys() - {"env", "arguments"}:
            raise ValueError(
                "the settings are `env`, such as mpe2.simple_spread_v4, and `arguments`"
            )
        name, arguments = self.settings["env"], self.settings.get("arguments", {})
        is_module = all(part.isidentifier() for part in name.split("."))
        build = _from_module if is_module else _from_registry
        env: ParallelEnv[Any, Any, Any] = build(name, arguments)
        return env

    def observe(self, agent: str) -> Any:
        return self.observations[self.ids[agent]] if self._is_playing(agent) else None

    def legal(self, agent: str) -> Sequence[Any] | None:
        theirs = self.ids[agent]
        return legal_actions(self.env.action_space(theirs), self._mask(theirs))

    def step(self, actions: Mapping[str, Any]) -> Payoff:
        playing = filter(self._is_playing, self.agents)
        joint = {self.ids[agent]: self._action(agent, actions[agent]) for agent in playing}
        self.observations, paid, _, _, self.infos = self.env.step(joint)
        self._assign(self.env.agents)
        rewards = {agent: float(paid.get(theirs, 0)) for agent, theirs in self.ids.items()}
        return Payoff(sum(rewards.values()), rewards)

    def draw(self) -> str | None:
        if getattr(self.env, "render_mode", None) != "rgb_array":
            return None
        return pixels_as_svg(self.env.render())

    def is_over(self) -> bool:
        return not self.env.agents

    def close(self) -> None:
        self.env.close()  # type: ignore[no-untyped-call]

    def _assign(self, theirs: Sequence[Any]) -> None:
        """Gives each of the environment's agents that is new one of the scenario's."""
        known = set(self.ids.values())
        if not (new := [agent for agent in theirs if agent not in known]):
            return
        free = [agent for agent in self.agents if agent not in self.ids]
        if len(new) > len(free):
            raise ValueError(
                f"the scenario needs {len(known) + len(new)} agents or more, for {new}"
            )
        ours = new if set(new) <= set(free) else free
        self.ids.update(zip(ours, new, strict=False))
        # Rewards are added up in the scenario's order.
        self.ids = {agent: self.ids[agent] for agent in self.agents if agent in self.ids}
        for agent in new:
            check_supported(self.env.action_space(agent))

    def _is_playing(self, agent: str) -> bool:
        return agent in self.ids and self.ids[agent] in self.env.agents

    def _mask(self, theirs: Any) -> Any:
        for holder in (self.observations[theirs], self.infos.get(theirs)):
            if isinstance(holder, Mapping) and holder.get("action_mask") is not None:
                return holder["action_mask"]
        return None

    def _action(self, agent: str, action: Any) -> Any:
        theirs = self.ids[agent]
        space = self.env.action_space(theirs)
        try:
            return to_member(space, action, self._mask(theirs))
        except ValueError as error:
            raise ValueError(f"{agent} chose {action!r:.80} from {space}, but {error}") from None


def _from_module(name: str, arguments: Mapping[str, Any]) -> Any:
    module = importlib.import_module(name)
    if hasattr(module, "parallel_env"):
        return module.parallel_env(**arguments)
    if hasattr(module, "env"):
        raise _turn_based(name)
    raise ValueError(f"the module {name} has no `parallel_env`")


def _from_registry(name: str, arguments: Mapping[str, Any]) -> Any:
    """As in Gymnasium, `module:id` first imports the module that registers the id."""
    from pettingzoo.env_registry.exceptions import PettingZooRegistryError

    module, _, name = name.rpartition(":")
    if module:
        importlib.import_module(module)
    try:
        spec = pettingzoo.spec("parallel", name)
    except PettingZooRegistryError as unknown:
        try:
            pettingzoo.spec("aec", name)
        except PettingZooRegistryError:
            raise unknown from None
        raise _turn_based(name) from None
    return pettingzoo.make("parallel", spec, **arguments)


def _turn_based(name: str) -> TypeError:
    return TypeError(
        f"{name} is turn-based (AEC), but in sepset all agents act at once: use a parallel "
        "environment"
    )


if __name__ == "__main__":
    serve(PettingZoo)
