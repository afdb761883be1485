# The congestion game, with the collectives paper's EEU learner written in Python. Needs Python.
# Each agent is an interpreter, so it has fewer than the paper's 100.
kind: external
steps: 300
broadcast: false
world: {command: python eeu.py, settings: {capacity: 3, communication: 0.4}}
policy: {command: python eeu.py, settings: {epsilon: 0.05}}
agents: 20
variables: {resource: 3}
links: all
