"""A tabular learner on a coordination graph: each agent learns one edge's table, and the fleet
maximises their sum."""

import numpy as np

import sepset

LOADS, PLANS = 2, 3


class RingRoad(sepset.World):
    """Each crossing is paid for the flow to the next one, which depends on both their plans."""

    def __init__(self):
        # The town is the same for every seed. The traffic and the noise are not.
        town = np.random.default_rng(self.settings["town"])
        self.flows = {agent: town.random((LOADS, PLANS, PLANS)) for agent in self.agents}
        self.next = dict(zip(self.agents, [*self.agents[1:], self.agents[0]], strict=True))
        self.draw_traffic()

    def draw_traffic(self):
        self.loads = {agent: self.random.randrange(LOADS) for agent in self.agents}

    def observe(self, agent):
        return {"load": self.loads[agent], "next": self.next[agent]}

    def step(self, plans):
        rewards = {}
        for agent, ahead in self.next.items():
            flow = self.flows[agent][self.loads[agent], plans[agent] or 0, plans[ahead] or 0]
            rewards[agent] = flow + self.random.gauss(0, 0.1)
        self.draw_traffic()
        return sepset.Payoff(sum(rewards.values()), rewards)


class Signal(sepset.Policy):
    def __init__(self):
        self.means, self.visits = np.zeros((2, LOADS, PLANS, PLANS))
        self.seen = None

    def act(self, seen):
        self.seen, load = seen, seen["load"]
        # Optimism about the pairs that it has seldom tried makes the whole fleet explore them.
        bonus = 0 if self.frozen else 2 / (1 + self.visits[load])
        table = sepset.Table([self.name, seen["next"]], self.means[load] + bonus)
        return sepset.Proposal([table], act_on=self.name, unreachable="mean")

    def learn(self, feedback):
        if self.seen and self.seen["next"] in feedback.choices:
            cell = self.seen["load"], feedback.action, feedback.choices[self.seen["next"]]
            self.visits[cell] += 1
            self.means[cell] += (feedback.reward - self.means[cell]) / self.visits[cell]

    def save(self):
        return np.stack([self.means, self.visits]).tobytes()

    def restore(self, saved):
        self.means, self.visits = np.frombuffer(saved).reshape(2, LOADS, PLANS, PLANS).copy()


sepset.serve(RingRoad, Signal)
