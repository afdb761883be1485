// The whole run at a glance: a panel for each figure, with the steps from left to right.

const MOST_METRIC_PANELS = 4;
const PANEL_GAP = 16;

/** A run's rows, each with the steps that it covers: `first`, and up to `end`. */
function spans({ overview: { timeline: { rows, every, steps } } }) {
  return rows.map((row, i) => ({ ...row, first: i * every, end: Math.min(steps, (i + 1) * every) }));
}

/** For the rows of the run that has the coarser ones: the first run's utility so far less the other's. */
function leads([run, other]) {
  const [ours, theirs] = [run, other].map(({ overview }) => overview.timeline);
  const [every, steps] = [Math.max(ours.every, theirs.every), Math.max(ours.steps, theirs.steps)];
  const soFar = (timeline, end) => {
    const reached = timeline.rows[Math.ceil(end / timeline.every) - 1];
    return (reached?.utility != null ? reached : timeline.rows.findLast((row) => row.utility !== null))?.so_far ?? 0;
  };
  return Array.from({ length: Math.ceil(steps / every) }, (_, i) => {
    const end = Math.min(steps, (i + 1) * every);
    return { first: i * every, end, lead: soFar(ours, end) - soFar(theirs, end) };
  });
}

/** A metric's mean over a row's steps. */
function metricOf(run, name) {
  const index = run.overview.timeline.metrics.indexOf(name);
  return (row) => (row.metrics[index] ?? 0) / run.overview.timeline.every;
}

/** Ways to draw rows across a timeline whose steps are placed by `x`. */
function painters(x) {
  const column = (row, bottom, top) => {
    const pitch = x(row.end) - x(row.first);
    const width = pitch > 4 ? pitch - 1.5 : Math.max(pitch, 1);
    return bottom === top ? "" : `M${x(row.first) + (pitch - width) / 2} ${bottom}h${width}V${top}h${-width}z`;
  };
  return {
    /** `reach` gives the bottom and the top of a row's column. */
    columns: (rows, colour, opacity, reach) =>
      stroke(rows.map((row) => column(row, ...reach(row))).join(""), colour, { style: `fill: var(--${colour})`, opacity }),
    line: (rows, classes, y) => svg("polyline", { class: classes, points: rows.map((row) => `${x((row.first + row.end) / 2)},${y(row)}`).join(" ") }),
  };
}

/** The panels that these runs need. Each has a range of values, and draws itself given their scale. */
function panels(runs, optimum, { columns, line }) {
  const [run, other] = runs;
  const { timeline, struck } = run.overview;
  const [rows, otherRows = []] = runs.map(spans);
  const played = (some) => some.filter((row) => row.utility !== null);
  const range = (values) => (values.length ? [least(values, Number), most(values, Number)] : [0, 1]);
  const all = [];

  all.push({
    title: "World utility", height: 110, marks: 4,
    range: range([...played([...rows, ...otherRows]).map((row) => row.utility), ...(optimum === undefined ? [] : [optimum])]),
    draw: (y, top, floor) => [
      columns(rows, "degraded", 0.2, (row) => [floor + 4, row.degraded ? top - 4 : floor + 4]),
      optimum !== undefined && line([{ first: 0, end: 0 }, { first: timeline.steps, end: timeline.steps }], "optimum", () => y(optimum)),
      other && line(played(otherRows), "utility against", (row) => y(row.utility)),
      line(played(rows), "utility", (row) => y(row.utility)),
    ],
  });
  if (other) {
    const gaps = leads(runs);
    all.push({
      title: "Difference so far", height: 54, range: range([0, ...gaps.map((row) => row.lead)]),
      draw: (y) => [["values", Math.max], ["lost", Math.min]].map(([colour, side]) => columns(gaps, colour, 0.6, (row) => [y(0), y(side(0, row.lead))])),
    });
  }
  for (const name of timeline.metrics.slice(0, MOST_METRIC_PANELS)) {
    const [ours, theirs] = runs.map((each) => metricOf(each, name));
    all.push({
      title: name, height: 26, range: range([0, ...rows.map(ours), ...(other ? otherRows.map(theirs) : [])]),
      draw: (y) => [
        columns(rows, "tables", 0.7, (row) => [y(0), y(ours(row))]),
        other && line(played(otherRows), "utility against", (row) => y(theirs(row))),
      ],
    });
  }
  const links = run.links.length;
  if (rows.some(({ down }) => down[0] + down[1] > 0)) {
    const up = ({ down }) => Math.max(0, links - down[0] - down[1]);
    all.push({
      title: "Links up", height: 50, range: [0, links],
      draw: (y) => [
        columns(played(rows), "link", 0.9, (row) => [y(0), y(up(row))]),
        columns(rows, "degraded", 0.9, (row) => [y(up(row)), y(links - row.down[0])]),
        columns(rows, "rule", 1, (row) => [y(links - row.down[0]), y(links)]),
      ],
    });
  }
  if (rows.some((row) => row.parts > 1)) {
    all.push({
      title: "Separate parts", height: 26, range: [1, most(rows, (row) => row.parts)],
      draw: (y) => line(rows.filter((row) => row.parts), "parts", (row) => y(row.parts)),
    });
  }
  const windows = struck.flatMap(({ steps }) => steps).filter(([first, last]) => first > 0 || last < timeline.steps - 1);
  if (windows.length) {
    const bars = windows.map(([first, last]) => ({ first, end: last + 1 }));
    all.push({ title: "Faults in force", height: 7, draw: (_, top, floor) => columns(bars, "fault", 0.85, () => [floor, top]) });
  }
  if (run.manifest.is_replay) return all;
  // One wait for a silent peer would flatten every other bar, so these are on a root scale.
  const slowest = most(rows, (row) => row.micros, 1);
  all.push({
    title: "Time taken", height: 24, range: [0, 1], words: (share) => (share ? duration(slowest / timeline.every) : ""),
    draw: (y) => [
      columns(rows, "faint", 0.7, (row) => [y(0), y(row.dropped ? 0 : Math.sqrt(row.micros / slowest))]),
      columns(rows, "lost", 0.55, (row) => [y(0), y(row.dropped ? Math.max(0.1, Math.sqrt(row.micros / slowest)) : 0)]),
    ],
  });
  return all;
}

function timelineTip(runs, step) {
  const lines = (run) => {
    const [row, { every, metrics }] = [run.rowOf(step), run.overview.timeline];
    if (!row) return [];
    return [
      `${run.label ? `${run.label}: step` : "Step"} ${count(step)}${row.degraded ? ", degraded" : ""}`,
      row.utility !== null && `world utility ${figure(row.utility)}`,
      ...metrics.map((name) => `${name} ${figure(metricOf(run, name)(row))}`),
      row.down[0] > 0 && `${plural(row.down[0], "link")} down by the world`,
      row.down[1] > 0 && `${plural(row.down[1], "link")} down by faults`,
      row.parts > 1 && `${row.parts} separate parts`,
      !run.manifest.is_replay && `took ${duration(row.micros / every)}`,
      row.dropped > 0 && `${plural(row.dropped, "transmission")} dropped`,
      ...abridge(run.struckIn(step).map(({ text }) => text), 5),
    ];
  };
  return runs.map((run) => lines(run).filter(Boolean).join("\n")).join("\n\n");
}

/** Draws the timeline, and returns a function that moves its cursor to a step. */
function drawTimeline({ runs, steps, go }, optimum) {
  const [run, other] = runs;
  const { rows, every, metrics } = run.overview.timeline;
  const [width, left] = [byId("timeline").clientWidth, 170];
  const x = scale(0, steps, left, width - 12);
  let floor = 8 - PANEL_GAP;
  const drawn = panels(runs, optimum, painters(x)).map(({ title, height, marks, range, words = (n) => figure(n, 3), draw }) => {
    const top = floor + PANEL_GAP;
    floor = top + height;
    const y = range && scale(...range, floor, top);
    const levels = range ? (marks ? ticks(...range, marks) : [...new Set(range)]) : [];
    return svg("g", { class: "panel" },
      label(0, (top + floor) / 2, "title", fit(title, 112)),
      levels.map((level) => [stroke(`M${left} ${y(level)}H${x(steps)}`, "grid"), label(left - 8, y(level), "axis end", fit(words(level), 50, 11))]),
      draw(y, top, floor));
  });

  const stepAt = (event) => {
    const offset = event.clientX - byId("timeline").getBoundingClientRect().left;
    return Math.max(0, Math.min(steps - 1, Math.floor(scale(x(0), x(steps), 0, steps)(offset))));
  };
  const cursor = stroke(`M0 2V${floor}`, "cursor");
  fill("timeline", drawing(width, floor + 26, "The run's figures for each step",
    drawn,
    ticks(0, steps - 1, Math.min(10, width / 120)).filter(Number.isInteger).map((tick) => label(x(tick + 0.5), floor + 14, "axis middle", count(tick))),
    cursor,
    box(left, 0, width - left, floor, { class: "clickable", fill: "transparent", tip: (event) => timelineTip(runs, stepAt(event)), onclick: (event) => go(stepAt(event)) }),
  ));
  const some = (test) => rows.some(test);
  legend("timeline-legend",
    other && ["tables", run.label],
    other && ["against", other.label],
    optimum !== undefined && "╌ optimum",
    some((row) => row.degraded) && ["degraded-step", "degraded"],
    some((row) => row.down[0]) && ["rule", "down by the world"],
    some((row) => row.down[1]) && ["degraded", "down by faults"],
    some((row) => row.dropped) && ["lost", "with drops"],
    every > 1 && `a point for each ${count(every)} steps`,
    metrics.length > MOST_METRIC_PANELS && `the first ${MOST_METRIC_PANELS} metrics; each step lists all`);
  return (step) => cursor.setAttribute("transform", `translate(${x(step + 0.5)})`);
}

