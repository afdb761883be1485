# spread.yaml with a spare link: any two of the three links join everybody.
kind: external
steps: 25
world:
  command: python -m sepset.pettingzoo
  settings: {env: mpe2.simple_spread_v4}
policy:
  command: python spread.py
  settings: {plan: mesh}
agents: {agent_0: , agent_1: , agent_2: }
each: 3  # the landmark that it takes
links: all
