// A run's data: embedded in a report, or fetched from `sepset watch`.

const COORDINATOR = -1;
const LIVE = !byId("data-overview");

const linkKey = (a, b) => `${Math.min(a, b)} ${Math.max(a, b)}`;
const linkKeys = (pairs) => new Set(pairs.map(([a, b]) => linkKey(a, b)));

/** Each type of message, by the number that `diagram.rs` gives it. */
const MESSAGE_TYPES = ["turn", "report", "tables", "values", "absent", "values", "sealed", "deal", "variables"];
const REALS = 5;
const PARTIAL = 16;

const FAULT_VERBS = { kill: "killed", pause: "paused", cut: "cut" };

/** One run on the page. The ids of its data and of its cards begin with `prefix`. */
class Run {
  static async open(prefix) {
    const run = Object.assign(new Run(), { prefix });
    Object.assign(run, await run.load("run"), { overview: await run.load("overview") });
    const { agents, interfaces, links } = run.manifest.topology;
    const neighbours = agents.map(() => []);
    for (const { ends: [a, b] } of links) {
      neighbours[a].push(b);
      neighbours[b].push(a);
    }
    for (const ids of neighbours) ids.sort((a, b) => a - b);
    const variables = new Map(interfaces.flat().map((variable) => [variable.id, variable]));
    return Object.assign(run, { agents, interfaces, links, neighbours, variables });
  }

  async load(name) {
    const embedded = byId(`data-${this.id(name)}`);
    return embedded ? JSON.parse(embedded.textContent) : (await fetch(name)).json();
  }

  id = (name) => this.prefix + name;
  nameOf = (lane) => (lane === COORDINATOR ? "coordinator" : this.agents[lane]);
  names = (lanes, room) => abridge(lanes.toSorted((a, b) => a - b).map(this.nameOf), room).join(", ");
  linkName = (ends) => ends.toSorted((a, b) => a - b).map(this.nameOf).join(" – ");
  route = ({ from, to }) => `${this.nameOf(from)} → ${this.nameOf(to)}`;
  variableName = (id) => this.variables.get(id)?.name ?? "?";
  valueName = (id, value) => this.variables.get(id)?.domain.states?.[value] ?? value;
  periodText = (period) => `${this.linkName(period.lanes)} ${FAULT_VERBS[period.fault]}`;
  rowOf = (step) => this.overview.timeline.rows[Math.floor(step / this.overview.timeline.every)];

  /** The ids of the variables in the detail of a message of values, each with its value. */
  valuesOf = (detail) => this.overview.scopes[detail[0]].map((id, i) => [id, detail[i + 1]]);

  /** The faults that were in force in a step. */
  struckIn = (step) => this.overview.struck.filter(({ steps }) => steps.some(([first, last]) => first <= step && step <= last));

  /** The kills, pauses and cuts that touch a step. */
  periodsIn = (step) => this.overview.faults.filter(({ from, to }) => from[1] <= step && (!to || step < to[1] || step === from[1]));

  /** An arrow's message as text. */
  messageText({ type, detail }) {
    const scope = (number) => this.overview.scopes[number].map(this.variableName).join(", ");
    switch (type) {
      case "tables":
        return detail.map((number) => `table(${scope(number)})`).join(" + ") || "no tables";
      case "variables":
        return `variables(${scope(detail[0])})`;
      case "values":
        return this.valuesOf(detail).map(([id, value]) => `${this.variableName(id)}=${this.valueName(id, value)}`).join(", ") || "no values";
      case "turn":
        return ["feedback", "observation"].filter((_, i) => detail[i]).join(" and ");
      case "report":
        return detail.length ? `report, with no message from ${detail.map(this.nameOf).join(", ")}` : "report";
      case "absent":
        return `${this.nameOf(detail[0])} is absent`;
      default:
        return type;
    }
  }

  /** All that the page holds of a step. Its `exchange` is null if its messages were not kept. */
  async record(step) {
    const load = (which) => (this.overview.drawn.includes(which) ? this.load(`step/${which}`) : { turns: [], notes: [] });
    const [{ turns, notes }, before] = await Promise.all([load(step), load(step - 1)]);
    const record = { step, exchange: turns.length ? readExchange(this, turns) : null, ...readNotes(notes) };
    // Agents that talk after their feedback are told of a step's outages in the turn before.
    const told = [...turns, ...before.turns].flatMap((turn) => turn.down);
    for (const [a, b, when] of told) if (when === step) record.down.byFaults.add(linkKey(a, b));
    record.degraded ||= this.overview.timeline.every === 1 && this.rowOf(step)?.degraded > 0;
    if (this.overview.timeline.every === 1) record.utility ??= this.rowOf(step)?.utility ?? null;
    return record;
  }
}

/** The notes that `notes.rs` writes on a step. A restarted coordinator may repeat a round's. */
function readNotes(notes) {
  const [rounds, metrics, absent] = [new Map(), new Map(), new Set()];
  const record = { down: { byWorld: new Set(), byFaults: new Set() }, utility: null, degraded: false, picture: null, actions: [] };
  const readers = {
    down: (byWorld, byFaults) => (record.down = { byWorld: linkKeys(byWorld), byFaults: linkKeys(byFaults) }),
    tree: (round, parents) => rounds.set(round, { parents, down: record.down, retried: false }),
    retried: (round) => Object.assign(rounds.get(round) ?? {}, { retried: true }),
    played: (utility, agents) => {
      record.utility = utility;
      for (const agent of agents) absent.add(agent);
    },
    degraded: () => (record.degraded = true),
    metrics: (pairs) => pairs.forEach(([name, number]) => metrics.set(name, (metrics.get(name) ?? 0) + number)),
    picture: (picture) => (record.picture = picture),
    act: (agent, observation, action, reward) => record.actions.push({ agent, observation, action, reward }),
  };
  for (const [name, ...parts] of notes) readers[name](...parts);
  return { ...record, rounds: [...rounds.values()], metrics: [...metrics], absent: [...absent] };
}

/** The detail of a message of real values, in which each number came as the two halves of its bits. */
function joinHalves([scope, ...halves]) {
  const bits = new DataView(new ArrayBuffer(4 * halves.length));
  halves.forEach((half, i) => bits.setUint32(4 * i, half));
  return [scope, ...Array.from({ length: halves.length / 2 }, (_, i) => bits.getFloat64(8 * i))];
}

/** A step's turns as one exchange, with times from its beginning. */
function readExchange(run, turns) {
  const origin = turns[0].start;
  const exchange = { origin, arrows: [], marks: [], paths: [], disagreements: [] };
  for (const turn of turns) {
    const at = (time) => turn.start - origin + time;
    const arrows = turn.arrows.map(([from, to, sent, arrived, type, bytes, detail]) => ({
      from, to, bytes,
      detail: type % PARTIAL === REALS ? joinHalves(detail) : detail,
      sent: at(sent),
      arrived: arrived === null ? null : at(arrived),
      type: MESSAGE_TYPES[type % PARTIAL],
      partial: type >= PARTIAL,
      resends: [],
      drops: [],
    }));
    for (const [index, time, cause] of turn.retries) {
      if (cause) arrows[index].drops.push({ time: at(time), cause });
      else arrows[index].resends.push(at(time));
    }
    exchange.arrows = exchange.arrows.concat(arrows);
    for (const [lane, time, what, whom] of turn.marks) exchange.marks.push({ lane, time: at(time), what, whom });
    exchange.paths.push({ start: at(0), end: at(turn.closed), arrows: turn.path.map((index) => arrows[index]) });
    exchange.disagreements.push(...disagreements(run, arrows, turn.choices));
  }
  return exchange;
}

/**
 * The variables that were given more than one value in a turn, each with its sides.
 *
 * An agent that lacked a neighbour has recorded its choices. Those of the others are in the values
 * that answer a table, whether or not they arrived. Any other values may be mere gossip.
 */
function disagreements(run, arrows, choices) {
  if (!choices.length) return [];
  const held = new Map();
  const hold = (agent, detail) => {
    for (const [id, value] of run.valuesOf(detail)) held.set(id, (held.get(id) ?? new Map()).set(agent, value));
  };
  const asked = new Set();
  for (const { type, from, to, arrived, detail } of arrows) {
    if (type === "tables") asked.add(`${to} ${from}`);
    if (type !== "values" || !asked.delete(`${from} ${to}`)) continue;
    hold(from, detail);
    if (arrived !== null) hold(to, detail);
  }
  for (const [agent, detail] of choices) hold(agent, detail);
  const sides = (id, values) => [...Map.groupBy(values.keys(), (agent) => values.get(agent))]
    .map(([value, agents]) => ({ value: run.valueName(id, value), agents }))
    .sort((p, q) => q.agents.length - p.agents.length || least(p.agents, Number) - least(q.agents, Number));
  return [...held].sort(([a], [b]) => a - b)
    .map(([id, values]) => ({ variable: run.variableName(id), sides: sides(id, values) }))
    .filter(({ sides }) => sides.length > 1);
}

const isPeerMessage = (arrow) => arrow.from !== COORDINATOR && arrow.to !== COORDINATOR;
const losses = (arrow) => arrow.drops.filter(({ cause }) => cause !== "duplicate" && cause !== "late");

/** When a message came, if that was after its reader had gone on. */
const lateArrival = (arrow) => (arrow.arrived === null ? arrow.drops.find(({ cause }) => cause === "late")?.time : undefined);

/** What went wrong with an arrow's message, if anything. */
function problems(arrow) {
  const causes = Object.entries(Object.groupBy(arrow.drops.filter(({ cause }) => cause !== "late"), (drop) => drop.cause));
  const words = causes.map(([cause, drops]) => (drops.length > 1 ? `${cause} ×${drops.length}` : cause));
  if (arrow.arrived === null) words.push(lateArrival(arrow) === undefined ? "never arrived" : "late");
  else if (losses(arrow).length) words.push("sent again");
  if (arrow.partial) words.push("partial");
  return words.join(", ");
}

/** The trees of a forest, each as its agents in order. */
function partsOf(parents) {
  const roots = [];
  const rootOf = (agent) => (roots[agent] ??= parents[agent] === null ? agent : rootOf(parents[agent]));
  return [...Map.groupBy(parents.keys(), rootOf).values()];
}

