"""a and c both want the one dock, and only c knows that they cannot share it."""

import json
import math
from dataclasses import asdict
from pathlib import Path

import sepset


class Dock(sepset.World):
    def observe(self, agent):
        return 0

    def step(self, wants):
        Path("wants.json").write_text(json.dumps(wants))
        return sepset.Payoff(-10.0 if wants["a"] == wants["c"] == 1 else 1.0)


class Driver(sepset.Policy):
    def act(self, _):
        tables = [sepset.Table(self.name, [0, 2 if self.name == "c" else 1])]
        if self.name == "c":
            clash = self.settings.get("clash", -math.inf)
            tables.append(sepset.Table(["a", "c"], [[0, 0], [0, clash]]))
            if self.settings.get("must_dock"):
                tables.append(sepset.Table("c", [-math.inf, 0]))
        unreachable = self.settings.get("unreachable", "worst") if self.name == "c" else "worst"
        return sepset.Proposal(tables, act_on=self.name, unreachable=unreachable)

    def learn(self, feedback):
        Path(f"{self.name}.json").write_text(json.dumps(asdict(feedback), default=list))


sepset.serve(Dock, Driver)
