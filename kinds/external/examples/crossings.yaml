# Six crossings on a ring road learn which pairs of signal plans suit the traffic between them. Needs Python.
kind: external
steps: 25
world: {command: python crossings.py, settings: {town: 0}}
policy: {command: python crossings.py}
agents: 6
each: 3
links:
  - {between: [a0, a1]}
  - {between: [a1, a2]}
  - {between: [a2, a3]}
  - {between: [a3, a4]}
  - {between: [a4, a5]}
  - {between: [a5, a0]}
