// The heading: what was run, and how it ended.

const BACK_ENDS = { sim: "simulated, on virtual time", local: "local processes", compose: "containers", parties: "separate parties" };

function faultWords(fault) {
  const [[name, parts]] = Object.entries(fault);
  const who = (party) => nameOf(party.agent ?? COORDINATOR);
  const whom = (parties) => [parties].flat().map(who).join(" – ");
  const on = (link) => (link ? ` on ${whom(link)}` : "");
  const span = ({ secs, nanos }) => duration(secs * 1e6 + nanos / 1e3);
  if (name === "delay") return `delay ${span(parts[0])}${on(parts[2])}`;
  if (typeof parts[0] === "number") return `${name} ${figure(100 * parts[0])}%${on(parts[1])}`;
  return `${name} ${whom(parts[0])} at step ${parts[1].at}`;
}

function drawHeading({ overview, status }) {
  const { manifest, result } = run;
  const { steps, rows } = overview.timeline;
  const messages = overview.flows.filter(([from, to]) => from !== COORDINATOR && to !== COORDINATOR);
  const figures = [
    typeof result?.value === "number" && ["value", figure(result.value, Number.isInteger(result.value) ? 21 : 14)],
    steps > 1 && ["steps", count(result?.steps ?? steps)],
    steps > 1 && ["degraded", count(result?.degraded_steps ?? sum(rows, (row) => row.degraded))],
    ["messages", count(sum(messages, (flow) => flow[2]))],
    ["size", size(sum(messages, (flow) => flow[6]))],
    ["dropped", count(sum(overview.flows, (flow) => flow[5]))],
    ["time", duration(overview.micros)],
  ];
  const facts = [
    manifest.kind,
    `${plural(agents.length, "agent")}, ${plural(links.length, "link")}`,
    BACK_ENDS[manifest.on] ?? manifest.on,
    `seed ${run.seed}`,
  ];
  const chips = [
    abridge(manifest.faults.map(faultWords), 8).map((words) => html("span", { class: "chip" }, words)),
    abridge(result?.missing ?? [], 6).map((words) => html("span", { class: "chip missing" }, `missing: ${words}`)),
  ];
  document.title = `${manifest.name} · sepset`;
  fill(
    "heading",
    html("div", {},
      html("h1", {}, manifest.name, html("span", { class: `badge ${status}` }, status === "unknown" ? "no result" : status)),
      html("p", {}, facts.join(" · ")),
      chips),
    html("dl", { class: "figures" },
      figures.filter(Boolean).map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value)))),
  );
}

