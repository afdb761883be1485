# Three agents in a row must settle on one of four best joint moves.
# This is world S1 in section 4.2 of Xiang and Hanshar. The best reward is 1.10.
kind: expedition
planner: cdn
groups: 1
horizon: 1
radius: 2
steps: 1
map:
  width: 7
  height: 1
  base: 0.1
  slip: 0
  starts: [[1, 0], [3, 0], [5, 0]]
  cells:
    - {at: [0, 0], u: 0.3}
    - {at: [2, 0], u: 0.3, b: 0.4}
    - {at: [4, 0], u: 0.3, b: 0.4}
    - {at: [6, 0], u: 0.3}
