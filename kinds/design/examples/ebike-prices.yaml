# Six firms' price lists for an e-bike, under one limit on its weight.
#
# Each price list is a CSV file beside this one. The numbers are invented. Try:
#   sepset run ebike-prices.yaml --top 3 --explain
#   sepset run ebike-prices.yaml --fix material=steel
#   sepset run ebike-prices.yaml --set limits.mass.max=14000
kind: design
name: e-bike
objective: min

limits:
  mass: {max: 16000}    # grams

agents:
  frame:
    design:
      wheel: [26, 28]
      mount: [rack, integrated]
      material: [steel, aluminium, carbon]
    utilities:
      price: {csv: ebike-prices.frame.csv, missing: forbid}
    uses:
      mass: {csv: ebike-prices.frame.csv, column: grams, missing: forbid}

  battery:
    design:
      mount: [rack, integrated]
      voltage: [36, 48]
      cells: [standard, dense]
    utilities:
      price: {csv: ebike-prices.battery.csv}
    uses:
      mass: {csv: ebike-prices.battery.csv, column: grams}

  controller:
    design:
      voltage: [36, 48]
      power: [250, 500]
    constraints:
      - power / voltage <= 12    # amperes
    utilities:
      price: {csv: ebike-prices.controller.csv}
    uses:
      mass: {csv: ebike-prices.controller.csv, column: grams}

  motor:
    design:
      power: [250, 500]
      wheel: [26, 28]
      drive: [direct, geared]
    utilities:
      price: {csv: ebike-prices.motor.csv}
      # Slow bikes and small wheels lose sales, which the motor maker has agreed to count.
      lost_sales: {formula: "(160 if power == 250 else 0) + (38 if wheel == 26 else 0)"}
    uses:
      mass: {csv: ebike-prices.motor.csv, column: grams}

  wheels:
    design:
      wheel: [26, 28]
      brake: [rim, disc]
      spokes: [32, 36]
    chance:
      broken: {states: [no, yes], parents: [spokes], table: [[0.9, 0.1], [0.96, 0.04]]}
    utilities:
      price: {csv: ebike-prices.wheels.csv}
      warranty: {formula: "90 if broken else 0"}
    uses:
      mass: {csv: ebike-prices.wheels.csv, column: grams}

  brakes:
    design:
      brake: [rim, disc]
      power: [250, 500]
    utilities:
      price: {csv: ebike-prices.brakes.csv, missing: forbid}
    uses:
      mass: {csv: ebike-prices.brakes.csv, column: grams, missing: forbid}
