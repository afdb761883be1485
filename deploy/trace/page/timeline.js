// World utility and the time taken, over the whole run.

/** Draws the timeline, and returns a function that moves its cursor to a step. */
function drawTimeline({ overview, go }, optimum) {
  const { steps, every, rows } = overview.timeline;
  const width = byId("timeline").clientWidth;
  const [left, top, floor, barsTop, barsFloor] = [58, 6, 122, 136, 160];
  const x = scale(0, steps, left, width - 6);
  const played = rows.map((row, i) => ({ ...row, step: i * every })).filter((row) => row.utility !== null);
  const [low, high] = played.length ? [least(played, (row) => row.utility), most(played, (row) => row.utility, optimum)] : [0, 1];
  const y = scale(low, high, floor - 8, top + 4);
  const slowest = most(rows, (row) => row.micros, 1);

  const pitch = x(every) - x(0);
  const bar = pitch > 4 ? pitch - 1.5 : Math.max(pitch, 1);
  const columns = (colour, opacity, bottom, height) => {
    const column = (row, i) => (height(row) > 0 ? `M${x(i * every)} ${bottom}h${bar}v${-height(row)}h${-bar}z` : "");
    return stroke(rows.map(column).join(""), colour, { style: `fill: var(--${colour})`, opacity });
  };
  // One wait for a silent peer would flatten every other bar.
  const time = (row) => (barsFloor - barsTop) * Math.sqrt(row.micros / slowest);
  const periods = overview.faults.map((period) => {
    const [from, to] = [period.from[1], Math.max(period.to?.[1] ?? steps, period.from[1] + 1)];
    return box(x(from), floor + 3, Math.max(3, x(to) - x(from)), 5, { rx: 2, fill: "var(--fault)" });
  });

  const stepAt = (event) => {
    const offset = event.clientX - byId("timeline").getBoundingClientRect().left;
    return Math.max(0, Math.min(steps - 1, Math.floor(scale(left, width - 6, 0, steps)(offset))));
  };
  const tip = (event) => {
    const step = stepAt(event);
    const row = rows[Math.floor(step / every)];
    return [
      `Step ${count(step)}${row.degraded ? ", degraded" : ""}`,
      row.utility !== null && `world utility ${figure(row.utility)}`,
      `took ${duration(row.micros / every)}`,
      row.dropped > 0 && `${plural(row.dropped, "transmission")} dropped`,
      ...faultsIn(overview, step).map(periodText),
    ].filter(Boolean).join("\n");
  };

  const cursor = stroke(`M0 ${top - 4}V${barsFloor}`, "cursor");
  fill("timeline", drawing(width, barsFloor + 24, "World utility and time for each step",
    ticks(low, high, 4).map((tick) => [stroke(`M${left} ${y(tick)}H${width}`, "grid"), label(left - 8, y(tick), "axis end", figure(tick))]),
    columns("degraded", 0.24, floor, (row) => (row.degraded ? floor - top : 0)),
    optimum !== undefined && stroke(`M${left} ${y(optimum)}H${width}`, "optimum"),
    svg("polyline", { class: "utility", points: played.map((row) => `${x(row.step + every / 2)},${y(row.utility)}`).join(" ") }),
    periods,
    columns("faint", 0.7, barsFloor, (row) => (row.dropped ? 0 : time(row))),
    columns("lost", 0.55, barsFloor, (row) => (row.dropped ? Math.max(2, time(row)) : 0)),
    label(left - 8, barsTop + 5, "axis end", duration(slowest / every)),
    ticks(0, steps - 1, 10).filter(Number.isInteger).map((tick) => label(x(tick + 0.5), barsFloor + 12, "axis middle", count(tick))),
    cursor,
    box(left, 0, width - left, barsFloor, { class: "clickable", fill: "transparent", tip, onclick: (event) => go(stepAt(event)) }),
  ));
  legend("timeline-legend",
    ["tables", "world utility"],
    optimum !== undefined && "╌ optimum",
    rows.some((row) => row.degraded) && ["degraded", "degraded"],
    periods.length > 0 && ["fault", "killed, paused or cut"],
    ["faint", "time taken, on a root scale"],
    rows.some((row) => row.dropped) && ["lost", "with drops"]);
  return (step) => cursor.setAttribute("transform", `translate(${x(step + 0.5)})`);
}

/** The fault periods that touch a step. */
const faultsIn = (overview, step) =>
  overview.faults.filter(({ from, to }) => from[1] <= step && (!to || step < to[1] || step === from[1]));

