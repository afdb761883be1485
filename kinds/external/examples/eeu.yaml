# The congestion game of docs/congestion.md, with its EEU learner written in Python.
kind: external
steps: 1000
broadcast: false
world: {command: python eeu.py, settings: {capacity: 5, communication: 0.4}}
policy: {command: python eeu.py, settings: {epsilon: 0.05}}
agents: 100
variables: {resource: 7}
links: all
