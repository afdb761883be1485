// The heading: what was run, how it ended, and how it differs from the run beside it.

const BACK_ENDS = { sim: "simulated, on virtual time", local: "local processes", compose: "containers", kubernetes: "Kubernetes", parties: "separate parties" };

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

/** A run's main figures by name, in a fixed order. One that would say nothing is false. */
function figuresOf({ manifest, result, overview, status }) {
  const { steps, rows } = overview.timeline;
  const flows = overview.flows.map(readFlow).filter(isPeerMessage);
  const total = (name) => sum(flows, (flow) => flow[name]);
  // It takes both ends, and the end of the run, to know that a message will never arrive.
  const knowsLosses = status !== "running" && manifest.owner === undefined;
  return {
    value: typeof result?.value === "number" && exactly(result.value),
    steps: steps > 1 && count(result?.steps ?? steps),
    degraded: steps > 1 && count(result?.degraded_steps ?? sum(rows, (row) => row.degraded)),
    messages: count(total("sent")),
    size: size(total("bytes")),
    lost: knowsLosses && count(total("lost")),
    ...Object.fromEntries(["late", "duplicate", "resent"].map((name) => [name, total(name) > 0 && count(total(name))])),
    time: !manifest.is_replay && duration(overview.micros),
  };
}

/** It has every figure that any of `runs` has, so that their columns line up. */
function heading(run, runs) {
  const { manifest, overview, status, agents, links } = run;
  const [own, all] = [figuresOf(run), runs.map(figuresOf)];
  const figures = Object.entries(own).filter(([name]) => all.some((each) => each[name]));
  const facts = [
    run.label && manifest.name,
    manifest.kind,
    `${plural(agents.length, "agent")}, ${plural(links.length, "link")}`,
    manifest.is_replay ? "a replay" : (BACK_ENDS[manifest.on] ?? manifest.on),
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
      figures.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value || "–")))));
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

