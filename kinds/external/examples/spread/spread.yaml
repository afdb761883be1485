# PettingZoo's simple_spread: three agents cover three landmarks, and agree on who takes which.
# It needs sepset's Python package with its `pettingzoo` extra, and `mpe2`: see docs/python.md.
kind: external
steps: 25
world:
  command: python -m sepset.pettingzoo
  settings: {env: mpe2.simple_spread_v4}
policy:
  command: python spread.py
  settings: {plan: hypertree}
agents:
  agent_0:
  agent_1: {variables: {landmark_1: 3}}
  agent_2:
variables: {landmark_0: 3, landmark_2: 3}
links:
  - {between: [agent_0, agent_1], variables: [landmark_0]}
  - {between: [agent_1, agent_2], variables: [landmark_2]}
