"""Between a policy's actions, which are JSON, and the members of Gymnasium's spaces."""

import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Space, Tuple

# A longer list of legal actions would cost more than the step.
_MOST_LISTED = 10_000


def check_supported(space: Space[Any]) -> None:
    if isinstance(space, Dict):
        for part in space.values():
            check_supported(part)
    elif isinstance(space, Tuple):
        for part in space:
            check_supported(part)
    elif not isinstance(space, Box | Discrete | MultiBinary | MultiDiscrete):
        raise TypeError(
            f"actions in {space} are not supported: use Discrete, MultiDiscrete, MultiBinary, "
            "Box, or a Dict or Tuple of these"
        )


def legal_actions(space: Space[Any], mask: Any) -> Sequence[Any] | None:
    """The actions that a mask leaves, if they can be listed."""
    if isinstance(space, Discrete):
        return _allowed(space, mask)[0]
    if not isinstance(space, MultiDiscrete) or mask is None:
        return None
    allowed = _allowed(space, mask)
    if math.prod(map(len, allowed)) > _MOST_LISTED:
        return None
    return np.reshape(list(product(*allowed)), (-1, *space.shape)).tolist()  # type: ignore[no-any-return]


def to_member(space: Any, action: Any, mask: Any) -> Any:
    """The member of a space that an action stands for. None gives the first legal one.

    For a `Box` that is the point nearest to zero. An action that would have to be rounded, clipped
    or unmasked raises ValueError.
    """
    if isinstance(space, Dict):
        if action is not None and not (isinstance(action, Mapping) and set(action) == set(space)):
            raise ValueError(f"it needs a dict with the keys {list(space)}")
        return {key: to_member(space[key], _part(action, key), _part(mask, key)) for key in space}
    if isinstance(space, Tuple):
        if action is not None and not (isinstance(action, list) and len(action) == len(space)):
            raise ValueError(f"it needs a list of {len(space)}")
        return tuple(to_member(s, _part(action, i), _part(mask, i)) for i, s in enumerate(space))
    if isinstance(space, Box):
        zero = np.clip(np.zeros(space.shape, space.dtype), space.low, space.high)
        member = zero if action is None else _array(space, action)
        if not space.contains(member):
            raise ValueError("it is out of bounds")
        return member
    allowed = _allowed(space, mask)
    first = np.reshape([values[0] for values in allowed], space.shape)
    member = _array(space, first if action is None else action)
    items = member.ravel().tolist()
    if not all(item in values for item, values in zip(items, allowed, strict=True)):
        raise ValueError("it is out of range, or masked")
    return member.item() if isinstance(space, Discrete) else member


def _part(whole: Any, key: Any) -> Any:
    if isinstance(whole, Mapping):
        return whole.get(key)
    return None if whole is None else whole[key]


def _array(space: Any, action: Any) -> Any:
    given = np.asarray(action)
    if given.dtype.kind not in "biuf":
        raise ValueError("it needs numbers")
    if given.shape == () and space.shape == (1,):
        given = given.reshape(1)
    if given.shape != space.shape:
        raise ValueError(f"its shape is {given.shape}, and not {space.shape}")
    with np.errstate(all="ignore"):
        cast = given.astype(space.dtype)
    if cast.dtype.kind != "f" and not np.array_equal(cast, given):
        raise ValueError(f"it needs whole numbers that fit {space.dtype}")
    return cast


def _allowed(space: Any, mask: Any) -> list[Sequence[int]]:
    """The values that each component of a discrete action may take."""
    if isinstance(space, MultiBinary):
        # Gymnasium's masks fix a bit with 0 or 1, and leave it free with 2.
        bits = np.full(space.shape, 2) if mask is None else np.reshape(mask, space.shape)
        return [(0, 1) if bit == 2 else (int(bit),) for bit in bits.flat]
    sizes = np.ravel(space.n if isinstance(space, Discrete) else space.nvec).tolist()
    starts = np.broadcast_to(getattr(space, "start", 0), space.shape).ravel().tolist()
    ranges = [range(start, start + size) for start, size in zip(starts, sizes, strict=True)]
    if mask is None:
        return list(ranges)
    flags = _flatten(mask)
    if len(flags) != sum(sizes):
        raise ValueError(f"a mask of {space} needs {sum(sizes)} items, and has {len(flags)}")
    masks = np.split(flags, np.cumsum(sizes)[:-1])
    # Environments mask everything for an agent whose action does not matter.
    return [[r[i] for i in np.flatnonzero(m)] or r for r, m in zip(ranges, masks, strict=True)]


def _flatten(mask: Any) -> Any:
    """A mask may be one array for each component, or all of them joined."""
    if isinstance(mask, list | tuple):
        return np.concatenate([_flatten(part) for part in mask])
    return np.ravel(mask)
