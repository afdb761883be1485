"""Agents learn to spread over resources, each from the choices of the few that it hears."""

import json
import math
from collections import Counter

import sepset


def worth(users, capacity):
    """What one resource adds to the world utility."""
    return users * math.exp(-users / capacity)


class Congestion(sepset.World):
    def __init__(self):
        size = len(self.agents)
        self.choices = dict.fromkeys(self.agents, 0)
        self.seats = {agent: seat for seat, agent in enumerate(self.agents)}
        # Agents sit in a circle, and hear those at some random distances on both sides.
        heard = max(1, round(self.settings["communication"] * size)) - 1
        self.distances = set(self.random.sample(range(1, (size + 1) // 2), heard // 2))
        if heard % 2:
            self.distances.add(size // 2)

    def is_up(self, a, b):
        apart = abs(self.seats[a] - self.seats[b])
        return min(apart, len(self.agents) - apart) in self.distances

    def observe(self, agent):
        return {"agents": len(self.agents), "capacity": self.settings["capacity"]}

    def step(self, choices):
        self.choices |= {agent: choice for agent, choice in choices.items() if choice is not None}
        users = Counter(self.choices.values()).values()
        return sepset.Payoff(sum(worth(count, self.settings["capacity"]) for count in users))


class Learner(sepset.Policy):
    def __init__(self):
        resources = len(self.variables["resource"])
        self.estimates, self.rates, self.game = [0.0] * resources, [1.0] * resources, None

    def act(self, game):
        self.game, best = game, max(self.estimates)
        explores = not self.frozen and self.random.random() < self.settings["epsilon"]
        options = [k for k, estimate in enumerate(self.estimates) if explores or estimate == best]
        return self.random.choice(options)

    def learn(self, feedback):
        own = feedback.action
        heard = yield self.share({"resource": own})
        if self.game is None:
            return
        # EEU: the agent's effect on a world in which those that it hears stand for everybody.
        scale = self.game["agents"] / (len(heard) + 1)
        others = sum(values["resource"] == own for values in heard.values())
        with_it, without = (worth(scale * n, self.game["capacity"]) for n in (others + 1, others))
        self.estimates[own] += self.rates[own] * (with_it - without - self.estimates[own])
        self.rates[own] *= 0.99

    def save(self):
        return json.dumps([self.estimates, self.rates, self.game]).encode()

    def restore(self, saved):
        self.estimates, self.rates, self.game = json.loads(saved)


sepset.serve(Congestion, Learner)
