# Only `motor` holds this file and its price list. The numbers are invented.
design:
  power: [250, 500]
  wheel: [26, 28]
  drive: [direct, geared]
utilities:
  price: {csv: prices.csv}
  # Slow bikes and small wheels lose sales, which the motor maker has agreed to count.
  lost_sales: {formula: "(160 if power == 250 else 0) + (38 if wheel == 26 else 0)"}
uses:
  mass: {csv: prices.csv, column: grams}
