"""Times `sepset.run` on a small design, and a step of PettingZoo's pistonball in a fleet.

It needs the installed wheel, and `pettingzoo[butterfly]`. Pistonball's observations are images.
Each of its figures is the difference between a long run and a short one, so that starting up
does not count.
"""

import resource
import statistics
import sys
import time
import timeit
from pathlib import Path

import numpy as np

import sepset

PISTONS, SHORT, LONG, REPEATS = 20, 10, 210, 3
ENV = "butterfly/pistonball-v6"


class Still(sepset.Policy):
    wants_arrays = True

    def act(self, image):
        assert image.ndim == 3
        return [0.0]


def plain_loop(steps):
    import pettingzoo

    env = pettingzoo.make("parallel", ENV, n_pistons=PISTONS, max_cycles=steps)
    env.reset(seed=0)
    for _ in range(steps):
        env.step({agent: np.zeros(1, np.float32) for agent in env.agents})


def fleet(on):
    def run(steps):
        settings = {"env": ENV, "arguments": {"n_pistons": PISTONS, "max_cycles": steps}}
        world = {"command": [sys.executable, "-m", "sepset.pettingzoo"], "settings": settings}
        policy = {"command": [sys.executable, Path(__file__).resolve(), "policy"]}
        keys = {"kind": "external", "steps": steps, "agents": PISTONS}
        result = sepset.run(keys | {"world": world, "policy": policy}, on=on)
        assert (len(result.history), result.degraded) == (steps, [])

    return run


def clocks():
    used = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return time.perf_counter(), sum(usage.ru_utime + usage.ru_stime for usage in used)


def milliseconds(run):
    """Wall and processor time for one step."""
    readings = [clocks()]
    for steps in SHORT, LONG:
        run(steps)
        readings.append(clocks())
    return [(c - 2 * b + a) / (LONG - SHORT) * 1e3 for a, b, c in zip(*readings, strict=True)]


def main():
    ebike = Path(__file__).resolve().parents[1] / "examples/ebike.yaml"
    seconds = statistics.median(timeit.repeat(lambda: sepset.run(ebike), number=1, repeat=101))
    print(f"sepset.run of ebike.yaml: {seconds * 1e3:.2f} ms")

    plain_loop(1)
    runs = {"plain loop": plain_loop, "on sim": fleet("sim"), "on local": fleet("local")}
    print(f"{'a step of pistonball':22}{'wall ms':>9}{'CPU ms':>9}{'wall / plain':>14}")
    plain = None
    for name, run in runs.items():
        wall, cpu = np.median([milliseconds(run) for _ in range(REPEATS)], axis=0)
        plain = plain or wall
        print(f"{name:22}{wall:9.1f}{cpu:9.1f}{wall / plain:14.1f}")


if __name__ == "__main__":
    sepset.serve(Still) if sys.argv[1:] == ["policy"] else main()
