"""Two rovers that drift apart and tell each other the step. Both they and their world print."""

import sys
import time
from pathlib import Path

import numpy as np

import sepset


class Plain(sepset.World):
    time = 0

    def observe(self, agent):
        return {"gap": np.array([self.time, 1])}

    def quality(self, a, b):
        return sepset.LinkQuality(**self.settings.get("quality", {}) if self.time >= 2 else {})

    def step(self, actions):
        print(f"step {self.time}")
        self.time += 1
        heard = sum(action or 0 for action in actions.values())
        return sepset.Payoff(heard, {"a1": 0.5}, {"heard": heard})

    def draw(self):
        Path("drawn").touch()
        return self.settings.get("picture", f"<svg><text>{self.time}</text></svg>")


class Rover(sepset.Policy):
    def act(self, observation):
        print("at", self.step)
        print("careful", file=sys.stderr)
        while self.settings.get("waits") and not Path("go").exists():
            time.sleep(0.01)
        if self.step == self.settings.get("fails"):
            raise ValueError("out of ideas")
        heard = yield self.share({"x": 0})
        return len(heard)


if __name__ == "__main__":
    sepset.serve(Plain, Rover)
