# Only `brakes` holds this file and its price list. The numbers are invented.
design:
  brake: [rim, disc]
  power: [250, 500]
utilities:
  price: {csv: prices.csv, missing: forbid}
uses:
  mass: {csv: prices.csv, column: grams, missing: forbid}
