"""Worlds and policies that exchange messages, remember, and pass arrays."""

import json
import math
import random
from pathlib import Path

import numpy as np

import sepset


class Recorder(sepset.World):
    """Pays its seed, and writes each episode's actions to a file."""

    def __init__(self):
        self.actions = []

    def observe(self, agent):
        if agent in self.settings.get("out", ()):
            return None
        image = np.arange(6, dtype=">u2").reshape(2, 3).T
        return {"image": image, "odd": (math.inf, np.float32("nan")), "draw": random.random()}

    def step(self, actions):
        self.actions.append(actions)
        return sepset.Payoff(self.seed, metrics={"steps": 1, "late": np.bool_(self.episode > 0)})

    def is_over(self):
        return len(self.actions) == self.settings.get("lengths", {}).get(str(self.episode))

    def close(self):
        Path(f"episode{self.episode}.json").write_text(json.dumps(self.actions))


class Talker(sepset.Policy):
    """Acts by the method that its `does` setting names."""

    def __init__(self):
        self.number, self.events = int(self.name[1:]), []
        self.wants_arrays = self.settings.get("arrays", False)

    def act(self, observation):
        return getattr(self, self.settings["does"])(observation)

    def shares(self, _):
        return (yield self.share({"x": self.number}))

    def sends(self, _):
        table = sepset.Table(["y", "x"], [[1, 2, 3], [4, 5, -math.inf]])
        messages = {"a1": {"a2": table}, "a0": {"a1": {"x": 2}}}.get(self.name, {})
        heard = yield self.send(messages)
        if self.name == "a2":
            return [(t.variables, str(t.utilities.tolist())) for t in heard["a1"]]
        return heard

    def shares_then_proposes(self, _):
        heard = yield self.share({"x": self.number})
        return sepset.Proposal([sepset.Table("x", np.eye(3)[len(heard)] * len(heard) ** 2)], "x")

    def talks_for_as_long_as_its_number(self, _):
        heard = []
        for _ in range(self.number):
            heard.append(sorted((yield self.share({"x": 0}))))
        return heard

    def bids(self, _):
        return (yield self.share({"bid": self.number / 3, "x": self.number}))

    def bids_then_proposes(self, _):
        heard = yield self.share({"bid": self.number})
        rise = max(values["bid"] for values in heard.values()) - self.number
        return sepset.Proposal([sepset.Table("own", [0, rise])], "own")

    def proposes_a_bid(self, _):
        return sepset.Proposal([sepset.Table("bid", [0])], "own")

    def sends_a_table_of_bids(self, _):
        yield self.share(sepset.Table("bid", [0]))

    def strays(self, _):
        message = self.settings["message"]
        yield self.send({self.settings["to"]: message}) if self.name == "a1" else self.send({})
        return 0

    def looks(self, observation):
        image = observation["image"]
        return [type(image).__name__, image, str(observation["odd"]), observation["draw"]]

    def remembers(self, _):
        return [self.episode, self.frozen, list(self.events)]

    def learn(self, feedback):
        self.events.append(feedback.step)
        if self.settings.get("gossips"):
            heard = yield self.share({"x": feedback.step})
            self.events.append(sorted(heard))

    def episode_ended(self):
        self.events.append("end")
        if self.settings.get("crashes_at_the_end") == self.name:
            raise RuntimeError("too late")

    def save(self):
        return json.dumps(self.events).encode()

    def restore(self, saved):
        self.events = json.loads(saved)


sepset.serve(Recorder, Talker)
