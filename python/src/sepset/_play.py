"""The service that `sepset.v1.Policy` makes of a policy."""

import inspect
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from types import GeneratorType
from typing import Any

import numpy as np

from sepset._json import decode, encode, read_observation
from sepset._policy import Feedback, Message, Policy, Proposal, Table, Wave, make_policy
from sepset.v1 import external_pb2 as pb

# Makes the answer that ends an exchange, from what `act` or `learn` returned.
_Conclude = Callable[[Any], pb.PolicyAnswer]


def play(kind: type[Policy], requests: Iterator[pb.PolicyRequest]) -> Iterator[pb.PolicyAnswer]:
    """Serves one stream."""
    player = _Player(kind, next(requests).start)
    options = pb.PolicyOptions(arrays=True, sends_after_feedback=player.sends_after_feedback)
    yield pb.PolicyAnswer(options=options)
    yield from map(player.answer, requests)
    player.policy.close()


class _Player:
    def __init__(self, kind: type[Policy], start: pb.Start) -> None:
        self.policy = make_policy(
            kind,
            start.name,
            settings=decode(start.settings),
            variables={v.name: v.states or v.size for v in start.variables},
            neighbours=dict(_interfaces(start.neighbours)),
            seed=start.seed,
            frozen=start.frozen,
        )
        self.learns = kind.learn is not Policy.learn
        self.sends_after_feedback = inspect.isgeneratorfunction(inspect.unwrap(kind.learn))
        self.waiting: tuple[Generator[Wave, Any, Any], _Conclude] | None = None

    def answer(self, request: pb.PolicyRequest) -> pb.PolicyAnswer:
        policy, answer = self.policy, None
        if self.learns and request.HasField("feedback"):
            answer = self.learn(request.feedback)
        if request.episode_over:
            self.turn_to(policy.step, "episode_ended")
            policy.episode_ended()
        match request.WhichOneof("request"):
            case "observe":
                return self.act(request.observe)
            case "heard":
                return self.resume({m.neighbour: _read(m) for m in request.heard.messages})
            case "save":
                return pb.PolicyAnswer(saved=policy.save())
            case "restore":
                policy.restore(request.restore)
        return answer or pb.PolicyAnswer()

    def turn_to(self, step: int, call: str) -> None:
        self.policy.step, self.policy._call = step, call
        vars(self.policy).pop("random", None)

    def act(self, given: pb.Observation) -> pb.PolicyAnswer:
        policy = self.policy
        self.turn_to(given.step, "act")
        policy.down, policy.legal = given.down, decode(given.view.legal)
        if given.episode:
            policy.episode = given.episode
        return self.begin(policy.act(read_observation(given.view, policy.wants_arrays)), _decided)

    def learn(self, given: pb.Feedback) -> pb.PolicyAnswer:
        utility = given.world_utility if given.HasField("world_utility") else None
        action, choices = decode(given.action), decode(given.choices)
        self.turn_to(given.step, "learn")
        plan = given.partial, tuple(given.reachable), not given.illegal
        feedback = Feedback(given.step, action, given.reward, utility, choices, *plan)
        result = self.policy.learn(feedback)
        if isinstance(result, GeneratorType) and not self.sends_after_feedback:
            raise TypeError("`learn` must itself yield: write `yield from` in place of `return`")
        return self.begin(result, lambda _: pb.PolicyAnswer())

    def begin(self, result: Any, conclude: _Conclude) -> pb.PolicyAnswer:
        if isinstance(result, Wave):
            raise TypeError("messages must be yielded, as in `heard = yield self.share(values)`")
        if not isinstance(result, GeneratorType):
            return conclude(result)
        self.waiting = result, conclude
        return self.resume(None)

    def resume(self, heard: Mapping[str, Message] | None) -> pb.PolicyAnswer:
        assert self.waiting, "the runtime sends `heard` only after a wave"
        exchange, conclude = self.waiting
        try:
            wave = exchange.send(heard)
        except StopIteration as end:
            return conclude(end.value)
        if not isinstance(wave, Wave):
            raise TypeError(f"yield `self.share(…)` or `self.send(…)`, not {type(wave).__name__}")
        messages = {"": wave.to_all or {}} if wave.to_each is None else wave.to_each
        return pb.PolicyAnswer(
            send=pb.PeerMessages(messages=[_write(*m) for m in messages.items()])
        )


def _interfaces(neighbours: Sequence[pb.Neighbour]) -> Iterator[tuple[str, Sequence[str]]]:
    variables: Sequence[str] = ()
    for neighbour in neighbours:
        if not neighbour.as_before:
            variables = tuple(neighbour.variables)
        yield neighbour.name, variables


def _decided(decision: Any) -> pb.PolicyAnswer:
    if not isinstance(decision, Proposal):
        return pb.PolicyAnswer(action=encode(decision))
    answer = pb.PolicyAnswer()
    proposal = answer.proposal
    proposal.tables.extend(map(_utilities, decision.tables))
    proposal.act_on.extend(_names(decision.act_on))
    proposal.actions.extend(map(encode, decision.actions))
    if decision.unreachable != "worst":
        proposal.unreachable = encode(decision.unreachable)
    return answer


def _write(neighbour: str, message: Message) -> pb.PeerMessage:
    if isinstance(message, Mapping):
        return pb.PeerMessage(neighbour=neighbour, values=encode(message))
    tables = message if isinstance(message, list | tuple) else [message]
    if not all(isinstance(table, Table) for table in tables):
        raise TypeError("a message is a dict of values by variable, a Table, or a list of Tables")
    return pb.PeerMessage(neighbour=neighbour, tables=map(_utilities, tables))


def _read(message: pb.PeerMessage) -> Message:
    if message.values:
        values: Message = decode(message.values)
        return values
    return [
        Table(tuple(t.variables), np.frombuffer(t.cells, "<f8").reshape(tuple(t.shape)).copy())
        for t in message.tables
    ]


def _utilities(table: Any) -> pb.Utilities:
    cells = np.asarray(table.utilities, dtype="<f8")
    return pb.Utilities(variables=_names(table.variables), shape=cells.shape, cells=cells.tobytes())


def _names(names: str | Sequence[str]) -> Sequence[str]:
    return (names,) if isinstance(names, str) else names
