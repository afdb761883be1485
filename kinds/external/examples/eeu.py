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
        self.choices, self.time = dict.fromkeys(self.agents, 0), 0
        # Each agent hears the same random few throughout, who need not hear it.
        heard = max(1, round(self.settings["communication"] * len(self.agents))) - 1
        self.listeners = {agent: [] for agent in self.agents}
        for agent in self.agents:
            for other in self.random.sample([a for a in self.agents if a != agent], heard):
                self.listeners[other].append(agent)

    def is_up(self, a, b):
        return a in self.listeners[b] or b in self.listeners[a]

    def observe(self, agent):
        game = {"agents": len(self.agents), "capacity": self.settings["capacity"]}
        return game | {"listeners": self.listeners[agent]}

    def step(self, choices):
        self.choices |= {agent: choice for agent, choice in choices.items() if choice is not None}
        self.time += 1
        users = Counter(self.choices.values()).values()
        utility = sum(worth(count, self.settings["capacity"]) for count in users)
        # Summed over the run, this is the mean utility of its last tenth.
        tenth = math.ceil(self.steps / 10)
        final = utility / tenth if self.time > self.steps - tenth else 0
        return sepset.Payoff(utility, metrics={"final_utility": final})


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
        if self.game is None:
            return
        own = feedback.action
        heard = yield self.send({agent: {"resource": own} for agent in self.game["listeners"]})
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
