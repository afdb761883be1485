# All that six firms say in public about the e-bike that they make together.
# docs/supply-chain.md walks through a run.
format: 1
name: e-bike
objective: min
coordinator: 127.0.0.1:7070

variables:
  wheel: [26, 28]
  mount: [rack, integrated]
  voltage: [36, 48]
  power: [250, 500]
  brake: [rim, disc]

agents:
  frame: {address: "127.0.0.1:7071", holds: [wheel, mount]}
  battery: {address: "127.0.0.1:7072", holds: [mount, voltage]}
  controller: {address: "127.0.0.1:7073", holds: [voltage, power]}
  motor: {address: "127.0.0.1:7074", holds: [power, wheel]}
  wheels: {address: "127.0.0.1:7075", holds: [wheel, brake]}
  brakes: {address: "127.0.0.1:7076", holds: [brake, power]}

# Sealed tables cannot count a limit this finely, so all six accept that parents read them.
tables: open
root: frame
limits:
  mass: {max: 16000}    # grams
