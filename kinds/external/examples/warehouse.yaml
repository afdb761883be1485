# Robots in a warehouse plan together with whoever is within radio range. Needs Python.
kind: external
steps: 60
agents: 12
each: [stay, north, south, east, west]  # every robot owns a variable of its own name
links: all                              # the world says which of them work in each step
world:
  command: python warehouse.py
  settings: {range: 7}
policy:
  command: python warehouse.py
