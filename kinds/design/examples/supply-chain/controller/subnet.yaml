# Only `controller` holds this file and its price list. The numbers are invented.
design:
  voltage: [36, 48]
  power: [250, 500]
constraints:
  - power / voltage <= 12    # amperes
utilities:
  price: {csv: prices.csv}
uses:
  mass: {csv: prices.csv, column: grams}
