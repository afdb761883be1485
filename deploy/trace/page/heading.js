// The heading: what was run, how it ended, and how it differs from the run beside it.

const BACK_ENDS = { sim: "simulated, on virtual time", local: "local processes", compose: "containers", parties: "separate parties" };

const exactly = (number) => figure(number, Number.isInteger(number) ? 21 : 10);

/** The result's `missing` as chips. Whoever took part again before the run ended is not missing. */
function missingChips(run) {
  const { result, overview, agents } = run;
  const lastMissed = new Map(overview.missed.map(([[a, b], step]) => [a === b ? `agent ${agents[a]}` : `link ${agents[a]} - ${agents[b]}`, step]));
  const isBack = (words) => result.status === "finished" && lastMissed.get(words) < result.steps - 1;
  const { back = [], gone = [] } = Object.groupBy(result?.missing ?? [], (words) => (isBack(words) ? "back" : "gone"));
  const chips = (classes, all) => abridge(all, 4).map((words) => html("span", { class: `chip ${classes}` }, words));
  const returns = back.map((words) => `${words} back from step ${count(lastMissed.get(words) + 1)}`);
  return [
    chips("missing", gone.map((words) => `missing: ${words}`)),
    returns.length > 2
      ? html("span", { class: "chip back", tip: () => abridge(returns, 30).join("\n") }, `${count(returns.length)} agents or links were away, and came back`)
      : chips("back", returns),
  ];
}

function heading(run) {
  const { manifest, result, overview, status, agents, links } = run;
  const { steps, rows } = overview.timeline;
  const flows = overview.flows.map(readFlow).filter(isPeerMessage);
  const total = (name) => sum(flows, (flow) => flow[name]);
  // It takes both ends, and the end of the run, to know that a message will never arrive.
  const knowsLosses = status !== "running" && manifest.owner === undefined;
  const figures = [
    typeof result?.value === "number" && ["value", exactly(result.value)],
    steps > 1 && ["steps", count(result?.steps ?? steps)],
    steps > 1 && ["degraded", count(result?.degraded_steps ?? sum(rows, (row) => row.degraded))],
    ["messages", count(total("sent"))],
    ["size", size(total("bytes"))],
    knowsLosses && ["lost", count(total("lost"))],
    ...["late", "duplicate", "resent"].map((name) => total(name) > 0 && [name, count(total(name))]),
    ["time", duration(overview.micros)],
  ];
  const facts = [
    run.label && manifest.name,
    manifest.kind,
    `${plural(agents.length, "agent")}, ${plural(links.length, "link")}`,
    BACK_ENDS[manifest.on] ?? manifest.on,
    `seed ${run.seed}`,
  ];
  const faults = [...overview.struck.map(({ text }) => clip(text, 80)), overview.best_effort && "resend: false"].filter(Boolean);
  return html("header", {},
    html("div", {},
      html("h1", { class: run.label ? `named ${run.prefix}run` : "" }, run.label ?? manifest.name,
        html("span", { class: `badge ${status}` }, status === "unknown" ? "no result" : status)),
      html("p", {}, facts.filter(Boolean).join(" · ")),
      abridge(faults, 8).map((words) => html("span", { class: "chip" }, words)),
      missingChips(run)),
    html("dl", { class: "figures" },
      figures.filter(Boolean).map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value)))));
}

/** What `sepset diff` says of the two runs. */
function drawDifference([run, other]) {
  const { first_difference: first, differing_steps: differing, value, metrics, choices, a, b } = run.diff;
  const steps = Math.max(a.steps, b.steps);
  const changes = [value !== null && ["value", value], ...Object.entries(metrics)].filter(Boolean);
  const changed = Object.entries(choices).map(([name, [theirs, ours]]) => tableRow(name, ours ?? "none", theirs ?? "none"));
  const words = steps <= 1 ? (changed.length ? `The runs differ in ${plural(changed.length, "choice")}.` : "No choice differs.")
    : first === null ? "The world utility is the same in every step."
    : ["The runs part at ", html("b", {}, `step ${count(first)}`), `. From there ${count(differing)} of ${plural(steps - first, "step")} differ.`];
  byId("difference").hidden = false;
  fill("difference",
    html("p", {}, words, changes.length > 0 && ` Against ${other.label}, ${run.label} has `,
      abridge(changes.map(([name, change]) => `${name} ${signed(change)}`), 8).map((text, i) => [i > 0 && ", ", html("b", {}, text)]),
      changes.length > 0 && "."),
    changed.length > 0 && listing(changed, ["choice", run.label, other.label]));
}

