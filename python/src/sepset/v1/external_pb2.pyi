from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class WorldRequest(_message.Message):
    __slots__ = ("reset", "step")
    RESET_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    reset: Reset
    step: JointAction
    def __init__(self, reset: _Optional[_Union[Reset, _Mapping]] = ..., step: _Optional[_Union[JointAction, _Mapping]] = ...) -> None: ...

class Reset(_message.Message):
    __slots__ = ("seed", "settings", "agents", "links", "steps", "episode")
    SEED_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    AGENTS_FIELD_NUMBER: _ClassVar[int]
    LINKS_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    EPISODE_FIELD_NUMBER: _ClassVar[int]
    seed: int
    settings: str
    agents: _containers.RepeatedScalarFieldContainer[str]
    links: _containers.RepeatedCompositeFieldContainer[Ends]
    steps: int
    episode: int
    def __init__(self, seed: _Optional[int] = ..., settings: _Optional[str] = ..., agents: _Optional[_Iterable[str]] = ..., links: _Optional[_Iterable[_Union[Ends, _Mapping]]] = ..., steps: _Optional[int] = ..., episode: _Optional[int] = ...) -> None: ...

class Ends(_message.Message):
    __slots__ = ("a", "b")
    A_FIELD_NUMBER: _ClassVar[int]
    B_FIELD_NUMBER: _ClassVar[int]
    a: str
    b: str
    def __init__(self, a: _Optional[str] = ..., b: _Optional[str] = ...) -> None: ...

class JointAction(_message.Message):
    __slots__ = ("actions", "draw")
    ACTIONS_FIELD_NUMBER: _ClassVar[int]
    DRAW_FIELD_NUMBER: _ClassVar[int]
    actions: _containers.RepeatedScalarFieldContainer[str]
    draw: bool
    def __init__(self, actions: _Optional[_Iterable[str]] = ..., draw: _Optional[bool] = ...) -> None: ...

class WorldAnswer(_message.Message):
    __slots__ = ("views", "rewards", "utility", "links_up", "over", "metrics", "quality", "picture")
    class MetricsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    VIEWS_FIELD_NUMBER: _ClassVar[int]
    REWARDS_FIELD_NUMBER: _ClassVar[int]
    UTILITY_FIELD_NUMBER: _ClassVar[int]
    LINKS_UP_FIELD_NUMBER: _ClassVar[int]
    OVER_FIELD_NUMBER: _ClassVar[int]
    METRICS_FIELD_NUMBER: _ClassVar[int]
    QUALITY_FIELD_NUMBER: _ClassVar[int]
    PICTURE_FIELD_NUMBER: _ClassVar[int]
    views: _containers.RepeatedCompositeFieldContainer[View]
    rewards: _containers.RepeatedScalarFieldContainer[float]
    utility: float
    links_up: _containers.RepeatedScalarFieldContainer[bool]
    over: bool
    metrics: _containers.ScalarMap[str, float]
    quality: _containers.RepeatedCompositeFieldContainer[LinkQuality]
    picture: str
    def __init__(self, views: _Optional[_Iterable[_Union[View, _Mapping]]] = ..., rewards: _Optional[_Iterable[float]] = ..., utility: _Optional[float] = ..., links_up: _Optional[_Iterable[bool]] = ..., over: _Optional[bool] = ..., metrics: _Optional[_Mapping[str, float]] = ..., quality: _Optional[_Iterable[_Union[LinkQuality, _Mapping]]] = ..., picture: _Optional[str] = ...) -> None: ...

class LinkQuality(_message.Message):
    __slots__ = ("loss", "delay", "rate")
    LOSS_FIELD_NUMBER: _ClassVar[int]
    DELAY_FIELD_NUMBER: _ClassVar[int]
    RATE_FIELD_NUMBER: _ClassVar[int]
    loss: float
    delay: float
    rate: float
    def __init__(self, loss: _Optional[float] = ..., delay: _Optional[float] = ..., rate: _Optional[float] = ...) -> None: ...

class View(_message.Message):
    __slots__ = ("observation", "legal", "arrays")
    OBSERVATION_FIELD_NUMBER: _ClassVar[int]
    LEGAL_FIELD_NUMBER: _ClassVar[int]
    ARRAYS_FIELD_NUMBER: _ClassVar[int]
    observation: str
    legal: str
    arrays: _containers.RepeatedCompositeFieldContainer[Array]
    def __init__(self, observation: _Optional[str] = ..., legal: _Optional[str] = ..., arrays: _Optional[_Iterable[_Union[Array, _Mapping]]] = ...) -> None: ...

class Array(_message.Message):
    __slots__ = ("dtype", "shape", "data")
    DTYPE_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    dtype: str
    shape: _containers.RepeatedScalarFieldContainer[int]
    data: bytes
    def __init__(self, dtype: _Optional[str] = ..., shape: _Optional[_Iterable[int]] = ..., data: _Optional[bytes] = ...) -> None: ...

class PolicyRequest(_message.Message):
    __slots__ = ("feedback", "episode_over", "start", "observe", "save", "restore", "heard")
    FEEDBACK_FIELD_NUMBER: _ClassVar[int]
    EPISODE_OVER_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    OBSERVE_FIELD_NUMBER: _ClassVar[int]
    SAVE_FIELD_NUMBER: _ClassVar[int]
    RESTORE_FIELD_NUMBER: _ClassVar[int]
    HEARD_FIELD_NUMBER: _ClassVar[int]
    feedback: Feedback
    episode_over: bool
    start: Start
    observe: Observation
    save: Save
    restore: bytes
    heard: PeerMessages
    def __init__(self, feedback: _Optional[_Union[Feedback, _Mapping]] = ..., episode_over: _Optional[bool] = ..., start: _Optional[_Union[Start, _Mapping]] = ..., observe: _Optional[_Union[Observation, _Mapping]] = ..., save: _Optional[_Union[Save, _Mapping]] = ..., restore: _Optional[bytes] = ..., heard: _Optional[_Union[PeerMessages, _Mapping]] = ...) -> None: ...

class Start(_message.Message):
    __slots__ = ("name", "seed", "settings", "variables", "neighbours", "frozen")
    NAME_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    VARIABLES_FIELD_NUMBER: _ClassVar[int]
    NEIGHBOURS_FIELD_NUMBER: _ClassVar[int]
    FROZEN_FIELD_NUMBER: _ClassVar[int]
    name: str
    seed: int
    settings: str
    variables: _containers.RepeatedCompositeFieldContainer[Dimension]
    neighbours: _containers.RepeatedCompositeFieldContainer[Neighbour]
    frozen: bool
    def __init__(self, name: _Optional[str] = ..., seed: _Optional[int] = ..., settings: _Optional[str] = ..., variables: _Optional[_Iterable[_Union[Dimension, _Mapping]]] = ..., neighbours: _Optional[_Iterable[_Union[Neighbour, _Mapping]]] = ..., frozen: _Optional[bool] = ...) -> None: ...

class Dimension(_message.Message):
    __slots__ = ("name", "size", "states")
    NAME_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    STATES_FIELD_NUMBER: _ClassVar[int]
    name: str
    size: int
    states: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, name: _Optional[str] = ..., size: _Optional[int] = ..., states: _Optional[_Iterable[str]] = ...) -> None: ...

class Neighbour(_message.Message):
    __slots__ = ("name", "variables", "as_before")
    NAME_FIELD_NUMBER: _ClassVar[int]
    VARIABLES_FIELD_NUMBER: _ClassVar[int]
    AS_BEFORE_FIELD_NUMBER: _ClassVar[int]
    name: str
    variables: _containers.RepeatedScalarFieldContainer[str]
    as_before: bool
    def __init__(self, name: _Optional[str] = ..., variables: _Optional[_Iterable[str]] = ..., as_before: _Optional[bool] = ...) -> None: ...

class Observation(_message.Message):
    __slots__ = ("step", "view", "down", "episode")
    STEP_FIELD_NUMBER: _ClassVar[int]
    VIEW_FIELD_NUMBER: _ClassVar[int]
    DOWN_FIELD_NUMBER: _ClassVar[int]
    EPISODE_FIELD_NUMBER: _ClassVar[int]
    step: int
    view: View
    down: _containers.RepeatedScalarFieldContainer[str]
    episode: int
    def __init__(self, step: _Optional[int] = ..., view: _Optional[_Union[View, _Mapping]] = ..., down: _Optional[_Iterable[str]] = ..., episode: _Optional[int] = ...) -> None: ...

class Feedback(_message.Message):
    __slots__ = ("step", "action", "reward", "world_utility", "choices", "partial", "reachable", "illegal")
    STEP_FIELD_NUMBER: _ClassVar[int]
    ACTION_FIELD_NUMBER: _ClassVar[int]
    REWARD_FIELD_NUMBER: _ClassVar[int]
    WORLD_UTILITY_FIELD_NUMBER: _ClassVar[int]
    CHOICES_FIELD_NUMBER: _ClassVar[int]
    PARTIAL_FIELD_NUMBER: _ClassVar[int]
    REACHABLE_FIELD_NUMBER: _ClassVar[int]
    ILLEGAL_FIELD_NUMBER: _ClassVar[int]
    step: int
    action: str
    reward: float
    world_utility: float
    choices: str
    partial: bool
    reachable: _containers.RepeatedScalarFieldContainer[str]
    illegal: bool
    def __init__(self, step: _Optional[int] = ..., action: _Optional[str] = ..., reward: _Optional[float] = ..., world_utility: _Optional[float] = ..., choices: _Optional[str] = ..., partial: _Optional[bool] = ..., reachable: _Optional[_Iterable[str]] = ..., illegal: _Optional[bool] = ...) -> None: ...

class Save(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class PolicyAnswer(_message.Message):
    __slots__ = ("action", "proposal", "saved", "send", "options")
    ACTION_FIELD_NUMBER: _ClassVar[int]
    PROPOSAL_FIELD_NUMBER: _ClassVar[int]
    SAVED_FIELD_NUMBER: _ClassVar[int]
    SEND_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    action: str
    proposal: Proposal
    saved: bytes
    send: PeerMessages
    options: PolicyOptions
    def __init__(self, action: _Optional[str] = ..., proposal: _Optional[_Union[Proposal, _Mapping]] = ..., saved: _Optional[bytes] = ..., send: _Optional[_Union[PeerMessages, _Mapping]] = ..., options: _Optional[_Union[PolicyOptions, _Mapping]] = ...) -> None: ...

class PolicyOptions(_message.Message):
    __slots__ = ("arrays", "sends_after_feedback")
    ARRAYS_FIELD_NUMBER: _ClassVar[int]
    SENDS_AFTER_FEEDBACK_FIELD_NUMBER: _ClassVar[int]
    arrays: bool
    sends_after_feedback: bool
    def __init__(self, arrays: _Optional[bool] = ..., sends_after_feedback: _Optional[bool] = ...) -> None: ...

class PeerMessages(_message.Message):
    __slots__ = ("messages",)
    MESSAGES_FIELD_NUMBER: _ClassVar[int]
    messages: _containers.RepeatedCompositeFieldContainer[PeerMessage]
    def __init__(self, messages: _Optional[_Iterable[_Union[PeerMessage, _Mapping]]] = ...) -> None: ...

class PeerMessage(_message.Message):
    __slots__ = ("neighbour", "values", "tables")
    NEIGHBOUR_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    TABLES_FIELD_NUMBER: _ClassVar[int]
    neighbour: str
    values: str
    tables: _containers.RepeatedCompositeFieldContainer[Utilities]
    def __init__(self, neighbour: _Optional[str] = ..., values: _Optional[str] = ..., tables: _Optional[_Iterable[_Union[Utilities, _Mapping]]] = ...) -> None: ...

class Proposal(_message.Message):
    __slots__ = ("tables", "act_on", "actions", "unreachable")
    TABLES_FIELD_NUMBER: _ClassVar[int]
    ACT_ON_FIELD_NUMBER: _ClassVar[int]
    ACTIONS_FIELD_NUMBER: _ClassVar[int]
    UNREACHABLE_FIELD_NUMBER: _ClassVar[int]
    tables: _containers.RepeatedCompositeFieldContainer[Utilities]
    act_on: _containers.RepeatedScalarFieldContainer[str]
    actions: _containers.RepeatedScalarFieldContainer[str]
    unreachable: str
    def __init__(self, tables: _Optional[_Iterable[_Union[Utilities, _Mapping]]] = ..., act_on: _Optional[_Iterable[str]] = ..., actions: _Optional[_Iterable[str]] = ..., unreachable: _Optional[str] = ...) -> None: ...

class Utilities(_message.Message):
    __slots__ = ("variables", "shape", "cells")
    VARIABLES_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    CELLS_FIELD_NUMBER: _ClassVar[int]
    variables: _containers.RepeatedScalarFieldContainer[str]
    shape: _containers.RepeatedScalarFieldContainer[int]
    cells: bytes
    def __init__(self, variables: _Optional[_Iterable[str]] = ..., shape: _Optional[_Iterable[int]] = ..., cells: _Optional[bytes] = ...) -> None: ...
