# The middle agent sees just what it sees in social-convention-s2, but must go east.
# So a planner that sends nothing misses 1.15 in one of the two: try `--set planner=convention`.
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
    - {at: [0, 0], u: 0.35}
    - {at: [2, 0], u: 0.3, b: 0.4}
    - {at: [4, 0], u: 0.3, b: 0.4}
    - {at: [6, 0], u: 0.3}
