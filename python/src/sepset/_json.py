"""Observations and actions as they travel: JSON, with any arrays beside it as bytes."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from sepset.v1 import external_pb2 as pb

_ARRAY = "$array"
_STRICT: dict[str, Any] = {"allow_nan": False, "separators": (",", ":")}


def plain(value: object) -> Any:
    """What JSON holds in place of a value that it does not know."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, range):
        return list(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"{type(value).__name__} is not JSON: use numbers, text, lists and dicts")


encode = json.JSONEncoder(default=plain, **_STRICT).encode
_scan = json.JSONDecoder().decode


def decode(text: str) -> Any:
    """The value of some JSON, or None for no text."""
    return _scan(text) if text else None


def write_observation(observation: Any, view: pb.View) -> None:
    """Fills a view's `observation` and `arrays`."""

    def detach(value: object) -> Any:
        if not (isinstance(value, np.ndarray) and value.dtype.kind in "biuf"):
            return plain(value)
        # The protocol has only two sizes of float.
        is_odd = value.dtype.kind == "f" and value.itemsize not in (4, 8)
        dtype = np.dtype(float) if is_odd else value.dtype
        data = value.astype(dtype.newbyteorder("<"), copy=False).tobytes()
        view.arrays.add(dtype=dtype.name, shape=value.shape, data=data)
        return {_ARRAY: len(view.arrays) - 1}

    try:
        view.observation = json.dumps(observation, default=detach, **_STRICT)
    except ValueError:
        view.ClearField("arrays")
        view.observation = json.dumps(_box_non_finite(observation), default=detach, **_STRICT)


def _box_non_finite(value: Any) -> Any:
    """Puts each NaN and infinity, which JSON lacks, in an array with no axes."""
    if isinstance(value, Mapping):
        return {key: _box_non_finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_box_non_finite(item) for item in value]
    if isinstance(value, float | np.floating) and not math.isfinite(value):
        return np.array(value)
    return value


def read_observation(view: pb.View, as_arrays: bool) -> Any:
    """A view's observation, with its arrays as they are or as lists."""
    if not view.arrays:
        return decode(view.observation)

    def attach(value: dict[str, Any]) -> Any:
        if value.keys() != {_ARRAY}:
            return value
        sent = view.arrays[value[_ARRAY]]
        array = np.frombuffer(sent.data, np.dtype(sent.dtype).newbyteorder("<"))
        array = array.reshape(tuple(sent.shape))
        # The copy can be written to.
        return array.copy() if as_arrays and array.ndim else array.tolist()

    return json.loads(view.observation, object_hook=attach)
