"""Robots carry parcels through narrow aisles, and must not run into each other."""

from collections import deque
from collections.abc import Mapping
from functools import cache
from html import escape
from typing import Any

import sepset

Cell = tuple[int, int]

FLOOR = [
    ".............",
    ".###.###.###.",
    ".............",
    ".............",
    ".###.###.###.",
    ".............",
    ".............",
]
FREE = [(x, y) for y, row in enumerate(FLOOR) for x, mark in enumerate(row) if mark == "."]
MOVES = {"stay": (0, 0), "north": (0, -1), "south": (0, 1), "east": (1, 0), "west": (-1, 0)}

DELIVERY = 1.0
COLLISION = -2.0


def after(cell: Cell, move: str) -> Cell:
    """Where a move leads. A shelf or a wall stops it."""
    there = (cell[0] + MOVES[move][0], cell[1] + MOVES[move][1])
    return there if there in FREE else cell


def apart(a: Cell, b: Cell) -> int:
    return abs(a[0] - b[0]) + abs(a[1] - b[1])


@cache
def distances(goal: Cell) -> dict[Cell, int]:
    """How many moves each cell is from a goal."""
    found, queue = {goal: 0}, deque([goal])
    while queue:
        cell = queue.popleft()
        for near in (after(cell, move) for move in MOVES):
            if near not in found:
                found[near] = found[cell] + 1
                queue.append(near)
    return found


def runs_into(at: Cell, to: Cell, other_at: Cell, other_to: Cell) -> bool:
    """Whether a robot drives into another. One that stands still is never to blame."""
    return to != at and (to == other_to or (to, other_to) == (other_at, at))


class Warehouse(sepset.World):
    def __init__(self) -> None:
        self.at = dict(zip(self.agents, self.random.sample(FREE, len(self.agents)), strict=True))
        self.goal = {robot: self.random.choice(FREE) for robot in self.agents}
        self.crashed: set[str] = set()
        self.tried: dict[str, tuple[Cell, Cell]] = {}

    def is_up(self, a: str, b: str) -> bool:
        return bool(apart(self.at[a], self.at[b]) <= self.settings["range"])

    def observe(self, robot: str) -> dict[str, Any]:
        at = self.at[robot]
        near = {other: cell for other, cell in self.at.items() if 0 < apart(at, cell) <= 2}
        return {"at": at, "goal": self.goal[robot], "near": near}

    def step(self, actions: Mapping[str, Any]) -> sepset.Payoff:
        at = self.at
        to = {robot: after(at[robot], move or "stay") for robot, move in actions.items()}

        self.tried = {robot: (at[robot], to[robot]) for robot in at}

        def culprits() -> set[str]:
            pairs = ((a, b) for a in at for b in at if a != b)
            return {a for a, b in pairs if runs_into(at[a], to[a], at[b], to[b])}

        self.crashed = stopped = culprits()
        # Those that crash stay where they were, and so do any that were following them.
        while stopped:
            to |= {robot: at[robot] for robot in stopped}
            stopped = culprits()
        self.at = to
        arrived = [robot for robot in to if to[robot] == self.goal[robot]]
        for robot in arrived:
            self.goal[robot] = self.random.choice(FREE)
        return sepset.Payoff(
            DELIVERY * len(arrived) + COLLISION * len(self.crashed),
            metrics={"deliveries": len(arrived), "collisions": len(self.crashed)},
        )

    def draw(self) -> str:
        """The floor, with each robot's last move. Those that crashed in it are red."""
        width, height = len(FLOOR[0]), len(FLOOR)
        shapes = [f'<rect x="-.5" y="-.5" width="{width}" height="{height}" fill="#d5dae3"/>']
        shapes += [
            f'<rect x="{x - 0.48}" y="{y - 0.48}" width=".96" height=".96" fill="#fafbfd"/>'
            for x, y in FREE
        ]
        robots = []
        for robot, (x, y) in self.at.items():
            colour = "#dc3545" if robot in self.crashed else "#2f6fe4"
            (x0, y0), (x1, y1) = self.tried[robot]
            if (x0, y0) != (x1, y1):
                # The tip shows beyond a robot that was stopped, and the tail behind one that moved.
                turn = {(1, 0): 0, (0, 1): 90, (-1, 0): 180, (0, -1): 270}[x1 - x0, y1 - y0]
                arrow = "M0 -.05H.42V-.16L.68 0L.42 .16V.05H0z"
                place = f"translate({x0} {y0}) rotate({turn})"
                fade = 1 if robot in self.crashed else 0.3
                shapes.append(
                    f'<path d="{arrow}" transform="{place}" fill="{colour}" opacity="{fade}"/>'
                )
            robots.append(f'<circle cx="{x}" cy="{y}" r=".33" fill="{colour}"/>')
            robots.append(f'<text x="{x}" y="{y + 0.1}" fill="white">{escape(robot)}</text>')
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="-.5 -.5 {width} {height}" '
            'font-family="sans-serif" font-size=".28" font-weight="600" text-anchor="middle" '
            f'text-rendering="geometricPrecision">{"".join(shapes + robots)}</svg>'
        )


class Robot(sepset.Policy):
    def act(self, seen: dict[str, Any]) -> sepset.Proposal:
        at, way = tuple(seen["at"]), distances(tuple(seen["goal"]))
        ends = [after(at, move) for move in MOVES]
        # Haste varies from step to step, so that two robots in one aisle do not block it for ever.
        haste = self.random.uniform(0.05, 0.2)
        tables = [sepset.Table(self.name, [haste * (way[at] - way[end]) for end in ends])]
        for other, cell in seen["near"].items():
            there = tuple(cell)
            costs = [
                [COLLISION * runs_into(at, end, there, after(there, move)) for move in MOVES]
                for end in ends
            ]
            tables.append(sepset.Table([self.name, other], costs))
        return sepset.Proposal(tables, act_on=self.name)


if __name__ == "__main__":
    sepset.serve(Warehouse, Robot)
