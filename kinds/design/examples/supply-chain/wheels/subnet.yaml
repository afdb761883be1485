# Only `wheels` holds this file and its price list. The numbers are invented.
design:
  wheel: [26, 28]
  brake: [rim, disc]
  spokes: [32, 36]
chance:
  broken: {states: [no, yes], parents: [spokes], table: [[0.9, 0.1], [0.96, 0.04]]}
utilities:
  price: {csv: prices.csv}
  warranty: {formula: "90 if broken else 0"}
uses:
  mass: {csv: prices.csv, column: grams}
