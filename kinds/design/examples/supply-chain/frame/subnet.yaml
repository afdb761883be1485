# Only `frame` holds this file and its price list. The numbers are invented.
design:
  wheel: [26, 28]
  mount: [rack, integrated]
  material: [steel, aluminium, carbon]
utilities:
  price: {csv: prices.csv, missing: forbid}
uses:
  mass: {csv: prices.csv, column: grams, missing: forbid}
