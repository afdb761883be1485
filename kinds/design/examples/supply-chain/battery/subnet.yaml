# Only `battery` holds this file and its price list. The numbers are invented.
design:
  mount: [rack, integrated]
  voltage: [36, 48]
  cells: [standard, dense]
utilities:
  price: {csv: prices.csv}
uses:
  mass: {csv: prices.csv, column: grams}
