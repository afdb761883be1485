// The report's view of a design, or of why there is none.

function drawWorld({ result, timeline, width, show, setLegend }) {
  const { assignment, cutoff, conflict, progress, reason } = result;
  const plot = progress?.length > 0 && searchPlot(progress, timeline, width, setLegend);
  if (assignment) return show(plot ? "The search, and its best design" : "The chosen design", plot, assignmentList(assignment), answers(result));
  if (cutoff != null) return show("No design is legal", note(`None does better than the cutoff of ${cutoff}.`));
  if (conflict) return show("No design is legal", conflictNotes(result));
  if (plot) return show("The search", plot, reason && note(`No design is claimed: ${reason}.`));
}

/** The answers beside a design: its limits, the runners-up, each agent's share and the alternatives. */
function answers({ value, assignment, limits, designs, shares, alternatives }) {
  const loss = (total) => {
    const gap = Math.abs(total - value);
    if (gap <= 1e-12 * Math.abs(value)) return "a tie";
    return value ? `${figure(gap, 6)} or ${figure((100 * gap) / Math.abs(value), 3)}% worse` : `${figure(gap, 6)} worse`;
  };
  const entries = ([name, limit]) => [limit.used].flat().map((used, entry) => {
    const at = (key) => [limit[key]].flat()[entry];
    const notes = [["min", "at least"], ["max", "at most"], ["price", "price"]].filter(([key]) => at(key) != null);
    const words = [figure(used, 10), ...notes.map(([key, word]) => `${word} ${figure(at(key), key === "price" ? 4 : 10)}`)];
    return [Array.isArray(limit.used) ? `${name}[${entry}]` : name, used, words.join(", ")];
  });
  const changes = (design) => Object.entries(design.assignment).filter(([name, state]) => state !== assignment[name]);
  const runnerUp = (design) => [abridge(changes(design).map((change) => change.join(" = ")), 8).join(", "), Math.abs(design.value - value), loss(design.value)];
  const others = ([name, states]) => Object.entries(states).filter(([state]) => state !== assignment[name])
    .map(([state, total]) => (total === null ? [`${name} = ${state}`, null, "illegal"] : [`${name} = ${state}`, Math.abs(total - value), loss(total)]));
  const cheapestFirst = (a, b) => (a[1] ?? Number.MAX_VALUE) - (b[1] ?? Number.MAX_VALUE);
  return [
    Object.entries(limits ?? {}).map((limit) => bars(`What is used of ${limit[0]}`, entries(limit))),
    bars("The next best designs, by how they differ", (designs ?? []).slice(1).map(runnerUp)),
    bars("What each alternative would cost, with the rest chosen afresh", Object.entries(alternatives ?? {}).flatMap(others).sort(cheapestFirst)),
    bars("Each agent's share of the value", Object.entries(shares ?? {}).map(([name, share]) => [name, share, figure(share, 10)])),
  ];
}

/** A titled table. Each row is a name, a number to draw or null, and that number in words. */
function bars(title, rows) {
  const shown = rows.slice(0, 500);
  const longest = most(shown, ([, number]) => Math.abs(number ?? 0)) || 1;
  const bar = (number) => html("i", { style: `width: ${(100 * Math.abs(number)) / longest}%; background: var(--${number < 0 ? "lost" : "tables"})` });
  const row = ([name, number, words]) =>
    html("tr", {}, html("td", {}, name), html("td", { class: "share" }, number !== null && bar(number)), html("td", { class: "figure" }, words));
  return rows.length > 0 && [
    html("h3", {}, title),
    html("div", { class: "scroll" }, html("table", {}, shown.map(row))),
    rows.length > shown.length && note("The rest are in result.json."),
  ];
}

/** Why no design is legal. */
function conflictNotes({ conflict, limits, constraints }) {
  const missed = ([name, { nearest }]) =>
    note(nearest == null ? `The limit on ${name} is among those that cannot all be met.` : `None meets the limit on ${name}: the nearest total is ${figure(nearest, 10)}.`);
  const named = ([agent, own]) => html("tr", {}, html("td", {}, agent), html("td", {}, own.join("; ")));
  return [
    Object.entries(limits ?? {}).map(missed),
    conflict.length > 0 && note(`The constraints involved are those of ${conflict.join(", ")}.`),
    html("table", {}, Object.entries(constraints ?? {}).map(named)),
  ];
}

/** A search's best value and its bound against time. `progress` has the steps in which either changed. */
function searchPlot(progress, { rows, every }, width, setLegend) {
  let total = 0;
  const ends = rows.map((row) => (total += row.micros));
  const changes = progress.map(([step, value, bound]) => ({ step, value, bound, time: ends[Math.floor(step / every)] ?? total }));
  const numbers = changes.flatMap(({ value, bound }) => [value, bound]).filter((number) => number !== null);
  const [low, high] = [least(numbers, Number), most(numbers, Number)];
  const [left, top, floor] = [58, 10, 150];
  const [x, y] = [scale(0, total, left, width - 24), scale(low, high, floor - 6, top)];

  const line = (key, colour) => {
    const known = changes.filter((change) => change[key] !== null);
    const corners = known.map((change, i) => (i ? `H${x(change.time)}V` : `M${x(change.time)} `) + y(change[key]));
    return known.length > 0 && stroke(`${corners.join("")}H${x(total)}`, key, { style: `stroke: var(--${colour}); stroke-width: 1.8; fill: none` });
  };
  const tip = (event) => {
    const offset = event.clientX - byId("world").getBoundingClientRect().left;
    const { step, time, value, bound } = changes.findLast((change) => x(change.time) <= offset) ?? changes[0];
    const best = value === null ? "no legal design" : `best value ${figure(value, 10)}`;
    return [`From step ${count(step)}, at ${duration(time)}`, best, bound !== null && `bound ${figure(bound, 10)}`].filter(Boolean).join("\n");
  };
  setLegend(["tables", "best value"], ["values", "bound"]);
  return drawing(width, floor + 24, "The best value and the bound against time",
    ticks(low, high, 4).map((tick) => [stroke(`M${left} ${y(tick)}H${width}`, "grid"), label(left - 8, y(tick), "axis end", figure(tick, 6))]),
    ticks(0, total, 6).map((tick) => label(x(tick), floor + 12, "axis middle", tick ? duration(tick) : "0")),
    line("bound", "values"),
    line("value", "tables"),
    box(left, 0, width - left, floor, { fill: "transparent", tip }));
}
