"""One task is offered in each step. It is done only if exactly one agent claims it."""

import sepset


class Tasks(sepset.World):
    def __init__(self):
        self.offer()

    def offer(self):
        self.worth = {agent: self.random.random() for agent in self.agents}

    def observe(self, agent):
        return self.worth[agent]

    def step(self, claims):
        claimants = [agent for agent, claim in claims.items() if claim]
        utility = self.worth[claimants[0]] if len(claimants) == 1 else 0
        self.offer()
        return sepset.Payoff(utility, metrics={"clashes": len(claimants) > 1})


class Bidder(sepset.Policy):
    """Claims the task unless it hears of a higher bid. A bid travels one link in each wave."""

    def act(self, worth):
        best = worth
        for _ in range(self.settings["waves"]):
            heard = yield self.share({"bid": best})
            best = max([best, *(values["bid"] for values in heard.values())])
        return best == worth


sepset.serve(Tasks, Bidder)
