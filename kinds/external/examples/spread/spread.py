"""Policies for simple_spread. They steer alike, and differ only in how they pick a landmark."""

from itertools import permutations

import numpy as np

import sepset

LANDMARKS = ["landmark_0", "landmark_1", "landmark_2"]
ASSIGNMENTS = list(permutations(range(3)))
ALL_DIFFERENT = np.full((3, 3, 3), -np.inf)
ALL_DIFFERENT[tuple(np.transpose(ASSIGNMENTS))] = 0
# A cost, as a ban would leave no legal plan while another agent is out of reach.
CLASH = -100 * np.eye(3)

# Roughly how far a velocity, and each action's push, carry an agent in the next three steps.
COAST = 0.25
PUSHES = 0.1 * np.array([[0, 0], [-1, 0], [1, 0], [0, -1], [0, 1]])


def steer(velocity, offset):
    """The action that would soon bring the agent nearest to a point."""
    return np.linalg.norm(offset - COAST * velocity - PUSHES, axis=1).argmin()


class Spread(sepset.Policy):
    def act(self, observation):
        me = int(self.name[-1])
        # Its own velocity, its own position, and the landmarks. Its teammates come after these.
        velocity, _, *landmarks = np.reshape(observation[:10], (5, 2))
        distances = np.linalg.norm(landmarks, axis=1)
        moves = [steer(velocity, landmark) for landmark in landmarks]
        match self.settings["plan"]:
            case "hypertree":
                tables = [sepset.Table(LANDMARKS[me], -distances)]
                if len(self.neighbours) == 2:
                    tables.append(sepset.Table(LANDMARKS, ALL_DIFFERENT))
                return sepset.Proposal(tables, act_on=LANDMARKS[me], actions=moves)
            case "mesh":
                tables = [sepset.Table(self.name, -distances)]
                tables += [sepset.Table([self.name, other], CLASH) for other in self.neighbours]
                return sepset.Proposal(tables, act_on=self.name, actions=moves)
            case "nearest":
                return moves[distances.argmin()]
            case "all-seeing":
                return moves[best_assignment(me, landmarks, observation[10:14])[me]]


def best_assignment(me, landmarks, teammates):
    """The baseline that reads where everybody is."""
    agents = np.insert(np.reshape(teammates, (2, 2)), me, 0, axis=0)
    distances = np.linalg.norm(agents[:, None] - np.array(landmarks), axis=2)
    return min(ASSIGNMENTS, key=lambda assignment: distances[range(3), assignment].sum())


if __name__ == "__main__":
    sepset.serve(Spread)
