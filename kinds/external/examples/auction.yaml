# An auction with no auctioneer: six bidders on a ring find the highest bid by gossip. Needs Python.
kind: external
steps: 20
world: {command: python auction.py}
policy: {command: python auction.py, settings: {waves: 3}}
agents: 6
variables: {bid: real}
links:
  - {between: [a0, a1], variables: [bid]}
  - {between: [a1, a2], variables: [bid]}
  - {between: [a2, a3], variables: [bid]}
  - {between: [a3, a4], variables: [bid]}
  - {between: [a4, a5], variables: [bid]}
  - {between: [a5, a0], variables: [bid]}
