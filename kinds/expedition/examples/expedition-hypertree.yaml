# An expedition of seven on a branching hypertree.
# No table is over more than two agents' plans.
#
#   a0 - a1 - a2 - a3
#        |    |
#        a4   a5 - a6
kind: expedition
groups: 1
group_size: 7
links: [[a0, a1], [a1, a2], [a2, a3], [a1, a4], [a2, a5], [a5, a6]]
