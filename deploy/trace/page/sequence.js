// The sequence diagram: a lane for each process, with time running to the right.

/** With more arrows than this, only those that met a fault answer to hovering. */
const MOST_HOVERABLE = 700;

/** The most crosses for the lost transmissions of one message. */
const MOST_CROSSES = 12;

/** With more messages than this, only those that never arrived are labelled. */
const MOST_CAPTIONED = 24;

/** The height of a line of text. */
const LINE = 16;

/** Maps times to places. Unless `toScale`, long waits are squeezed so that quick exchanges stay legible. */
function timeAxis(times, left, right, toScale) {
  const sorted = [...new Set(times)].sort((a, b) => a - b);
  const gaps = sorted.slice(1).map((time, i) => time - sorted[i]);
  const usual = gaps.toSorted((a, b) => a - b)[gaps.length >> 1];
  const reach = [0];
  for (const gap of gaps) reach.push(reach.at(-1) + (toScale ? gap : Math.log1p(gap / usual)));
  const stretch = scale(0, reach.at(-1), left, right);
  const places = new Map(sorted.map((time, i) => [time, stretch(reach[i])]));
  const marked = [0];
  const isNew = (time, last) => places.get(time) >= places.get(last) + 90 && duration(time) !== duration(last);
  for (const time of sorted) if (isNew(time, marked.at(-1))) marked.push(time);
  return { x: (time) => places.get(time), marked };
}

/** When the transmission that got through left. */
function departure(arrow) {
  const lost = losses(arrow);
  return arrow.resends.findLast((time) => time <= arrow.arrived && lost.some((drop) => drop.time <= time)) ?? arrow.sent;
}

/** Places labels where they cover no other label, and no cross. */
class Labels extends Space {
  placed = [];
  /** How many found no room. */
  omitted = 0;

  /** Writes beside the first of `points` that has room on either side, if any has. */
  write(points, classes, text) {
    const length = textWidth(text, 11, classes.includes("strong") ? 600 : 400);
    const spots = points.flatMap(([x, y]) => [[x + 10, y], [x - 10 - length, y]]);
    const [x, y] = spots.find(([x, y]) => this.claim(x, y - 7.5, length, 15)) ?? [];
    if (x === undefined) this.omitted++;
    else this.placed.push(label(x, y, `caption halo ${classes}`, text));
  }
}

/** What is drawn of an exchange, and where. */
function layOut(run, exchange) {
  const { overview, focus, neighbours } = run;
  const near = (id) => focus === null || id === focus || neighbours[focus].includes(id);
  const lanes = [COORDINATOR, ...[...run.agents.keys()].filter(near)];
  const pitch = Math.min(50, Math.max(480 / lanes.length, lanes.length > 160 ? 0 : 5));
  const roomy = pitch >= LINE;
  const rows = new Map(lanes.map((lane, i) => [lane, 16 + i * pitch + (i && !roomy ? 26 : 0)]));

  const concerns = ({ from, to }) => rows.has(from) && rows.has(to) && [null, from, to].includes(focus);
  const arrows = exchange.arrows.filter(concerns);
  const timesOf = (arrow) => [arrow.sent, arrow.arrived ?? 0, ...arrow.resends, ...arrow.drops.map((drop) => drop.time)];
  const times = [0, ...arrows.flatMap(timesOf), ...exchange.paths.flatMap((path) => [path.start, path.end])];
  const end = most(times, (time) => time);
  const marks = exchange.marks.filter((mark) => mark.time <= end && (focus === null || mark.lane === focus));
  const within = (time) => Math.max(0, Math.min(end, time - exchange.origin));
  const periods = overview.faults
    .map((period) => ({ ...period, begins: within(period.from[0]), ends: within(period.to?.[0] ?? Infinity) }))
    .filter((period) => period.begins < period.ends && period.lanes.every((lane) => rows.has(lane)));

  const width = byId(run.id("sequence")).clientWidth;
  const left = 12 + most(lanes, (lane) => textWidth(clip(run.nameOf(lane), 18), 12, 600));
  const moments = times.concat(marks.map((mark) => mark.time), periods.flatMap((period) => [period.begins, period.ends]));
  const axis = timeAxis(moments, left + 8, width - 40, byId(run.id("to-scale")).checked);
  const floor = rows.get(lanes.at(-1)) + 20;
  const [labels, disputed] = [new Labels(width, floor, left), disputedChoices(exchange)];
  return { lanes, pitch, roomy, arrows, marks, periods, disputed, width, floor, left, labels, ...axis, y: (lane) => rows.get(lane) };
}

function arrowhead(x0, y0, x1, y1, length) {
  const angle = Math.atan2(y1 - y0, x1 - x0);
  const barb = (turn) => [x1 - length * Math.cos(angle + turn), y1 - length * Math.sin(angle + turn)];
  return `M${x1} ${y1}L${barb(0.4)}L${barb(-0.4)}z`;
}

/** The arrows, as one path for each style, since a step may have thousands. */
function drawArrows(run, layout) {
  const { arrows, x, y, roomy, labels } = layout;
  const styles = [...MESSAGE_TYPES, ...MESSAGE_TYPES.map((type) => `${type} head`), "late", "lost shaft", "lost"];
  const layers = Object.fromEntries(styles.map((style) => [style, []]));
  const targets = [];
  for (const arrow of arrows) {
    const [y0, y1] = [y(arrow.from), y(arrow.to)];
    const [lost, late] = [sample(losses(arrow), MOST_CROSSES).map((drop) => drop.time), lateArrival(arrow)];
    const shafts = (lost.length || arrow.arrived !== null || late !== undefined ? lost : [arrow.sent]).map((time) => {
      const [cx, cy] = crossOf(layout, arrow, time);
      const r = roomy ? 4 : 2.5;
      if (lost.length) layers.lost.push(`M${cx - r} ${cy - r}l${2 * r} ${2 * r}m0 ${-2 * r}l${-2 * r} ${2 * r}`);
      if (roomy) labels.take(cx - r, cy - r, 2 * r, 2 * r);
      return `M${x(time)} ${y0}L${cx} ${cy}`;
    });
    layers["lost shaft"].push(...shafts);
    if (late !== undefined) {
      shafts.push(`M${x(arrow.sent)} ${y0}L${x(late)} ${y1}`);
      layers.late.push(shafts.at(-1));
    }
    if (arrow.arrived !== null) {
      const [x0, x1] = [x(departure(arrow)), x(arrow.arrived)];
      shafts.push(`M${x0} ${y0}L${x1} ${y1}`);
      layers[arrow.type].push(shafts.at(-1));
      if (roomy) layers[`${arrow.type} head`].push(arrowhead(x0, y0, x1, y1, isPeerMessage(arrow) ? 9 : 6));
    }
    if (arrows.length <= MOST_HOVERABLE || (problems(arrow) && targets.length < MOST_HOVERABLE)) {
      const took = arrow.arrived === null ? "" : `, took ${duration(arrow.arrived - arrow.sent)}`;
      const tip = () => [run.route(arrow), clip(run.messageText(arrow), 600), `${size(arrow.bytes)}, sent at ${duration(arrow.sent)}${took}`, problems(arrow)];
      targets.push(stroke(shafts.join(""), "target", { tip: () => tip().join("\n") }));
    }
  }
  const faintness = Math.sqrt(Math.max(0.1, Math.min(1, 400 / arrows.length)));
  const layer = ([style, paths]) => {
    const bold = /tables|values|sealed|lost|late/.test(style);
    const weight = roomy ? (bold ? 1.7 : 1) : style === "lost" ? 1.2 : bold ? 1.1 * faintness : 0.5;
    const opacity = roomy || style.includes("lost") ? 1 : bold ? faintness : 0.6;
    return stroke(paths.join(""), `arrow ${style}`, { style: `--weight: ${weight}`, opacity });
  };
  return { drawn: [Object.entries(layers).map(layer), targets], has: (style) => layers[style].length > 0 };
}

/** Where a lost transmission's cross is drawn. */
function crossOf({ x, y }, { from, to }, time) {
  const [y0, y1] = [y(from), y(to)];
  return [x(time) + 12, y0 + Math.sign(y1 - y0) * Math.min(Math.abs(y1 - y0) / 2, 25)];
}

/** Writes what each message said beside its arrow. Those that never arrived have first call on the room. */
function captionMessages(run, layout) {
  const { arrows, x, y, pitch, labels } = layout;
  // Lists of variables only prepare for the tables, which name the same.
  const { lost = [], arrived = [] } = Object.groupBy(arrows.filter(isPeerMessage), (arrow) => (arrow.arrived === null ? "lost" : "arrived"));
  const others = arrived.filter((arrow) => arrow.type !== "variables");
  const isCrowded = arrived.length > MOST_CAPTIONED;
  if (isCrowded) labels.omitted += others.length;
  for (const arrow of [...lost, ...(isCrowded ? [] : others)]) {
    const whole = run.messageText(arrow);
    if (arrow.arrived === null) {
      const [cx, cy] = crossOf(layout, arrow, losses(arrow).at(-1)?.time ?? arrow.sent);
      labels.write([0, 14, -14].map((shift) => [cx + 2, cy + shift]), "strong lost", `to ${run.nameOf(arrow.to)}: ${clip(whole, 40)}`);
      continue;
    }
    const isLong = whole.length > 34 && arrow.type === "values";
    const text = clip(isLong ? run.valuesOf(arrow.detail).map(([id, value]) => run.valueName(id, value)).join(", ") : whole, 40);
    const [x0, y0, x1, y1] = [x(departure(arrow)), y(arrow.from), x(arrow.arrived), y(arrow.to)];
    const lanes = Math.round(Math.abs(y1 - y0) / pitch);
    const along = [0.5, 0.28, 0.72].flatMap((part) => Array.from({ length: lanes }, (_, i) => 1 - (i + part) / lanes));
    labels.write(along.map((t) => [x0 + (x1 - x0) * t, y0 + (y1 - y0) * t]), arrow.type, text);
  }
}

function drawCritical({ x, y, roomy }, path) {
  const points = [[x(path.start), y(COORDINATOR)]];
  for (const arrow of path.arrows) {
    points.push([x(arrow.sent), y(arrow.from)]);
    if (arrow.arrived !== null) points.push([x(departure(arrow)), y(arrow.from)], [x(arrow.arrived), y(arrow.to)]);
  }
  points.push([Math.max(points.at(-1)[0], x(path.end)), y(COORDINATOR)]);
  return svg("polyline", { class: "critical", "stroke-width": roomy ? 9 : 7, points: points.join(" ") });
}

function drawFaultPeriod(run, { x, y, pitch, labels }, period) {
  const [top, bottom] = [least(period.lanes, y), most(period.lanes, y)];
  const margin = period.fault === "cut" ? 0 : Math.min(11, Math.max(4, pitch / 2));
  const [from, to] = [x(period.begins), x(period.ends)];
  labels.write([0.5, 0.2, 0.8].map((t) => [from + (to - from) * t - 40, (top + bottom) / 2]), "strong fault", run.periodText(period));
  return box(from, top - margin, to - from, bottom - top + 2 * margin, { class: "fault-period", rx: 3, tip: () => run.periodText(period) });
}

/** For each agent that chose otherwise than another, those of its choices as words. */
function disputedChoices({ disagreements }) {
  const choices = disagreements.flatMap(({ variable, sides }) =>
    sides.flatMap(({ value, agents }) => agents.map((agent) => ({ agent, words: `${variable}=${value}` }))));
  return Map.groupBy(choices, (choice) => choice.agent);
}

function drawMark(run, { x, y, roomy, labels, disputed }, { lane, time, what, whom }) {
  const [cx, cy, decides] = [x(time), y(lane), what === "decides"];
  const choices = decides && disputed.get(lane)?.map((choice) => choice.words);
  const text = choices ? `chooses ${abridge(choices, 3).join(", ")}` : whom === lane ? what : `${what} ${run.nameOf(whom)}`;
  const tip = () => `${run.nameOf(lane)} ${text} at ${duration(time)}`;
  if (roomy && (choices || !decides)) labels.write([...(choices ? [[cx + 2, cy]] : []), [cx, cy - 11], [cx, cy + 11]], choices ? "strong disagree" : "fault", clip(text, 60));
  if (choices) return stroke(`M${cx - 7} ${cy}l7 -7l7 7l-7 7z`, "disputed", { tip });
  return (roomy || !decides) && svg("circle", { cx, cy, r: 3.5, fill: `var(--${decides ? "ink" : "fault"})`, tip });
}

/** As many names as fit, with those on the critical path first. */
function drawNames(run, { lanes, y, left, roomy }, exchange, focusOn) {
  const onPath = new Set(exchange.paths.flatMap((path) => path.arrows.map((arrow) => arrow.to)));
  const shown = new Set();
  for (const lane of [COORDINATOR, ...(roomy ? [] : lanes.filter((it) => onPath.has(it))), ...lanes]) {
    if ([...shown].every((other) => Math.abs(y(other) - y(lane)) >= LINE)) shown.add(lane);
  }
  return lanes.filter((lane) => shown.has(lane)).map((lane) => {
    const name = label(left - 8, y(lane), `end clickable ${roomy || onPath.has(lane) ? "strong" : "axis"}`, clip(run.nameOf(lane), 18));
    return configure(name, { onclick: () => focusOn(lane === COORDINATOR || lane === run.focus ? null : run.nameOf(lane)) }, []);
  });
}

function drawSequence(run, exchange, focusOn) {
  const layout = layOut(run, exchange);
  const { lanes, x, y, left, width, floor, pitch, roomy, labels } = layout;
  const { drawn, has } = drawArrows(run, layout);
  const periods = layout.periods.map((period) => drawFaultPeriod(run, layout, period));
  const marks = layout.marks.map((mark) => drawMark(run, layout, mark));
  if (pitch >= 24) captionMessages(run, layout);
  const critical = exchange.paths.filter((path) => run.focus === null && path.arrows.length).map((path) => drawCritical(layout, path));
  fill(run.id("sequence"), drawing(width, floor + 20, "The step's messages",
    pitch >= 4 && stroke(lanes.map((lane) => `M${left} ${y(lane)}H${width}`).join(""), "grid", { opacity: roomy ? 1 : 0.5 }),
    layout.marked.map((time) => [stroke(`M${x(time)} ${floor - 6}v5`, "arrow"), label(x(time), floor + 9, "axis middle", duration(time))]),
    periods, critical, drawn, drawNames(run, layout, exchange, focusOn), marks, labels.placed));
  legend(run.id("sequence-legend"),
    ...["variables", "tables", "values", "sealed"].map((type) => has(type) && [type, type]),
    ["faint", "turns and reports"],
    has("lost shaft") && ["lost", "lost"],
    has("late") && ["degraded", "late"],
    critical.length > 0 && ["path", "critical path"],
    roomy && "● decision",
    layout.disputed.size > 0 && ["disagree", "chose differently"],
    layout.arrows.some((arrow) => losses(arrow).length > MOST_CROSSES) && `at most ${MOST_CROSSES} crosses for a message`,
    labels.omitted > 0 && `${plural(labels.omitted, "label")} left out`);
}

