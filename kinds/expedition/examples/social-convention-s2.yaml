# The middle agent must go west, because of a cell that it cannot see.
# This is world S2 in section 4.2 of Xiang and Hanshar. The best reward, 1.15, needs cell 6,
# which only a2 sees. Compare social-convention-s2-mirrored.yaml.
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
    - {at: [6, 0], u: 0.35}
