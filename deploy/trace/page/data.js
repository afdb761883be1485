// The run's data: embedded in a report, or fetched from `sepset watch`.

const COORDINATOR = -1;
const LIVE = !byId("data-overview");

async function load(name) {
  const embedded = byId(`data-${name}`);
  return embedded ? JSON.parse(embedded.textContent) : (await fetch(name)).json();
}

const run = await load("run");
const { agents, interfaces, links } = run.manifest.topology;
const variables = new Map(interfaces.flat().map((variable) => [variable.id, variable]));

const nameOf = (lane) => (lane === COORDINATOR ? "coordinator" : agents[lane]);
const variableName = (id) => variables.get(id)?.name ?? "?";
const valueName = (id, value) => variables.get(id)?.domain.states?.[value] ?? value;
const linkKey = (a, b) => `${Math.min(a, b)} ${Math.max(a, b)}`;

const neighbours = agents.map(() => []);
for (const { ends: [a, b] } of links) {
  neighbours[a].push(b);
  neighbours[b].push(a);
}

const MESSAGE_TYPES = ["turn", "report", "tables", "values", "absent", "values"];
const REALS = 5;
const PARTIAL = 8;

/** The detail of a message of real values, in which each number came as the two halves of its bits. */
function joinHalves([scope, ...halves]) {
  const bits = new DataView(new ArrayBuffer(4 * halves.length));
  halves.forEach((half, i) => bits.setUint32(4 * i, half));
  return [scope, ...Array.from({ length: halves.length / 2 }, (_, i) => bits.getFloat64(8 * i))];
}

/** A step's turns as one exchange, with times from its beginning. */
function readExchange(turns) {
  const origin = turns[0].start;
  const exchange = { origin, arrows: [], marks: [], paths: [], down: [], micros: 0 };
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
    exchange.down = exchange.down.concat(turn.down);
    for (const [lane, time, what, whom] of turn.marks) exchange.marks.push({ lane, time: at(time), what, whom });
    exchange.paths.push({ start: at(0), end: at(turn.closed), arrows: turn.path.map((index) => arrows[index]) });
    exchange.micros += turn.closed;
  }
  return exchange;
}

const isPeerMessage = (arrow) => arrow.from !== COORDINATOR && arrow.to !== COORDINATOR;
const losses = (arrow) => arrow.drops.filter((drop) => drop.cause !== "duplicate");
const route = (arrow) => `${nameOf(arrow.from)} → ${nameOf(arrow.to)}`;

/** The variables and values in a message of values. */
const chosen = ({ detail }, scopes) => scopes[detail[0]].map((id, i) => [variableName(id), valueName(id, detail[i + 1])]);

/** An arrow's message as text. */
function messageText({ type, detail }, scopes) {
  switch (type) {
    case "tables":
      return detail.map((scope) => `table(${scopes[scope].map(variableName).join(", ")})`).join(" + ") || "no tables";
    case "values":
      return chosen({ detail }, scopes).map((pair) => pair.join("=")).join(", ") || "no values";
    case "turn":
      return ["feedback", "observation"].filter((_, i) => detail[i]).join(" and ");
    case "report":
      return detail.length ? `report, with no message from ${detail.map(nameOf).join(", ")}` : "report";
    default:
      return `${nameOf(detail[0])} is absent`;
  }
}

/** What went wrong with an arrow's message, if anything. */
function problems(arrow) {
  const causes = Object.entries(Object.groupBy(arrow.drops, (drop) => drop.cause));
  const words = causes.map(([cause, drops]) => `${cause} ×${drops.length}`);
  if (arrow.arrived === null) words.push("not delivered");
  if (arrow.partial) words.push("partial");
  return words.join(", ");
}

const FAULT_VERBS = { kill: "killed", pause: "paused", cut: "cut" };
const periodText = (period) => `${period.lanes.map(nameOf).join(" – ")} ${FAULT_VERBS[period.fault]}`;

