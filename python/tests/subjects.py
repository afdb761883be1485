"""A world and a policy that are sound, unless their `flaw` setting says otherwise."""

import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import sepset


def misbehave(flaw):
    match flaw:
        case "crash":
            os._exit(7)
        case "hang":
            time.sleep(3600)
        case "raise":
            raise ValueError("out of ideas")


class Lottery(sepset.World):
    """Shows each agent a number, from which its policy makes random tables."""

    def __init__(self):
        self.flaw, self.time = self.settings.get("flaw"), 0
        if self.flaw == "unseeded":
            self.random = random.Random()

    def observe(self, agent):
        return self.random.randrange(10**6)

    def legal(self, agent):
        return self.settings.get("legal")

    def is_up(self, a, b):
        return [a, b] != self.settings.get("down")

    def is_over(self):
        return self.time == self.settings.get("end")

    def step(self, actions):
        if self.time == 2:
            misbehave(self.flaw)
            if self.flaw == "nonsense":
                return sepset.Payoff(float("nan"))
        self.time += 1
        present = [action for action in actions.values() if action or self.flaw == "needy"]
        rewards = {agent: index for index, agent in enumerate(self.agents)}
        return sepset.Payoff(sum(action[0] for action in present), rewards)


def utilities(observation, shape):
    return np.random.default_rng(observation).random(shape)


class Gambler(sepset.Policy):
    """Acts with its table's value at the fleet's choice, and the number of steps it has learned."""

    def __init__(self):
        self.flaw, self.learned, self.log = self.settings.get("flaw"), 0, []
        Path(f"{self.name}.pid").write_text(f"{os.getpid()} {os.getppid()}")
        if self.settings.get("daemon"):
            daemon = subprocess.Popen(["sleep", "600"], start_new_session=True)
            Path(f"{self.name}.daemon").write_text(str(daemon.pid))
        if self.flaw == "stillborn":
            raise ValueError("out of ideas")

    def act(self, observation):
        print("thinking aloud", sys.stdin.read())
        names = list(self.variables)
        table = utilities(observation, [len(values) for values in self.variables.values()])
        self.log.append({"table": table.tolist(), "names": names, "down": list(self.down)})
        if self.step == 2:
            misbehave(self.flaw)
            if self.flaw == "stranger":
                names[-1] = "y"
            if self.flaw == "forbidding":
                return sepset.Proposal([sepset.Table("x", [-np.inf] * 3)], "x")
        noise = random.Random().random() if self.flaw == "unseeded" else self.random.random()
        actions = [[cell, self.learned, noise] for cell in table.flat]
        return sepset.Proposal([sepset.Table(names, table)], names, actions)

    def learn(self, feedback):
        self.learned += 1
        self.log.append({key: getattr(feedback, key) for key in feedback.__slots__})

    def save(self):
        return None if self.flaw == "forgetful" else bytes([self.learned])

    def restore(self, saved):
        (self.learned,) = saved

    def close(self):
        Path(f"{self.name}.log").write_text(json.dumps(self.log))


if __name__ == "__main__":
    sepset.serve(Lottery, Gambler)
