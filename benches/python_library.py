"""Times a step of PettingZoo's pistonball in a fleet.

It needs the installed wheel, and `pettingzoo[butterfly]`. Pistonball's observations are images.
Its world times the steps, so that starting up does not count.
"""

import statistics
import sys
import time
import timeit
from pathlib import Path

import numpy as np
import pettingzoo

import sepset
from sepset.pettingzoo import PettingZoo

PISTONS, STEPS, REPEATS = 20, 200, 3
ENV, ARGUMENTS = "butterfly/pistonball-v6", {"n_pistons": PISTONS, "max_cycles": STEPS + 1}


class Timed(PettingZoo):
    """Reports the time from the end of each step to the end of the next."""

    last = None

    def step(self, actions):
        payoff, now = super().step(actions), time.perf_counter()
        payoff.metrics, self.last = {"seconds": now - (self.last or now)}, now
        return payoff


class Still(sepset.Policy):
    wants_arrays = True

    def act(self, image):
        assert image.ndim == 3
        return [0.0]


def plain_loop():
    env = pettingzoo.make("parallel", ENV, **ARGUMENTS)
    env.reset(seed=0)
    actions = {agent: np.zeros(1, np.float32) for agent in env.agents}
    return timeit.timeit(lambda: env.step(actions), number=STEPS)


def fleet(on):
    program = {"command": [sys.executable, Path(__file__).resolve(), "serve"]}
    world = program | {"settings": {"env": ENV, "arguments": ARGUMENTS}}
    keys = {"kind": "external", "steps": STEPS + 1, "agents": PISTONS}
    result = sepset.run(keys | {"world": world, "policy": program}, on=on)
    assert (len(result.history), result.degraded) == (STEPS + 1, [])
    return result.metrics["seconds"]


def main():
    plain = statistics.median(plain_loop() for _ in range(REPEATS))
    print(f"a step of pistonball in a plain loop: {plain / STEPS * 1e3:.1f} ms")
    for on in "sim", "local":
        seconds = statistics.median(fleet(on) for _ in range(REPEATS))
        print(f"  on {on}: {seconds / STEPS * 1e3:.1f} ms, {seconds / plain:.1f} times as long")


if __name__ == "__main__":
    sepset.serve(Timed, Still) if sys.argv[1:] == ["serve"] else main()
