# Tumer and Agogino's experiment: each agent hears a random 40% of the fleet, and estimates the rest.
# Compare their utilities with
#   sepset sweep congestion-paper.yaml --vary utility=btu,ttu,beu,eeu --runs 25
kind: congestion
utility: eeu
communication: 0.4
