// The sequence diagram: a lane for each process, with time running to the right.

/** With more arrows than this, only those that met a fault answer to hovering. */
const MOST_HOVERABLE = 700;

/** Neighbours in a forest get lanes that are close together. */
const laneOrder = forest.isWhole
  ? forest.order.toSorted((a, b) => a.across - b.across).map((node) => node.id)
  : [...agents.keys()];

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
  for (const time of sorted) if (places.get(time) >= places.get(marked.at(-1)) + 90) marked.push(time);
  return { x: (time) => places.get(time), marked };
}

/** When the transmission that got through left. */
function departure(arrow) {
  const lost = losses(arrow);
  return arrow.resends.findLast((time) => time <= arrow.arrived && lost.some((drop) => drop.time <= time)) ?? arrow.sent;
}

/** Places labels where they cover no other label, and no cross. */
class Labels {
  placed = [];
  #taken = [];

  constructor(left, right) {
    Object.assign(this, { left, right });
  }

  reserve(from, to, y) {
    this.#taken.push([from, to, y]);
  }

  /** Writes beside the first of `points` that has room on either side, if any has. */
  write(points, classes, text) {
    const length = 6 * text.length;
    const isClear = ([x, y]) =>
      x > this.left && x + length < this.right &&
      this.#taken.every(([from, to, row]) => x > to + 4 || x + length + 4 < from || Math.abs(row - y) > 11);
    const [x, y] = points.flatMap(([x, y]) => [[x + 9, y], [x - 9 - length, y]]).find(isClear) ?? [];
    if (x === undefined) return;
    this.reserve(x, x + length, y);
    this.placed.push(label(x, y, `caption halo ${classes}`, text));
  }
}

/** What is drawn of an exchange, and where. */
function layOut({ overview, focus }, exchange) {
  const near = (id) => focus === null || id === focus || neighbours[focus].includes(id);
  const lanes = [COORDINATOR, ...laneOrder.filter(near)];
  const pitch = Math.min(50, Math.max(480 / lanes.length, lanes.length > 160 ? 0 : 5));
  const roomy = pitch >= 13;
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

  const width = byId("sequence").clientWidth;
  const left = 24 + 7 * most(lanes, (lane) => clip(nameOf(lane), 18).length);
  const moments = times.concat(marks.map((mark) => mark.time), periods.flatMap((period) => [period.begins, period.ends]));
  const axis = timeAxis(moments, left + 8, width - 40, byId("to-scale").checked);
  const labels = new Labels(left, width);
  return { lanes, pitch, roomy, arrows, marks, periods, width, left, labels, ...axis, y: (lane) => rows.get(lane) };
}

function arrowhead(x0, y0, x1, y1, length) {
  const angle = Math.atan2(y1 - y0, x1 - x0);
  const barb = (turn) => [x1 - length * Math.cos(angle + turn), y1 - length * Math.sin(angle + turn)];
  return `M${x1} ${y1}L${barb(0.4)}L${barb(-0.4)}z`;
}

/** The arrows, as one path for each style, since a step may have thousands. */
function drawArrows({ arrows, x, y, roomy, labels }, scopes) {
  const styles = [...MESSAGE_TYPES, ...MESSAGE_TYPES.map((type) => `${type} head`), "lost shaft", "lost"];
  const layers = Object.fromEntries(styles.map((style) => [style, []]));
  const targets = [];
  for (const arrow of arrows) {
    const [y0, y1] = [y(arrow.from), y(arrow.to)];
    const lost = sample(losses(arrow), 12).map((drop) => drop.time);
    const shafts = (lost.length || arrow.arrived !== null ? lost : [arrow.sent]).map((time) => {
      const [cx, cy] = [x(time) + 12, y0 + Math.sign(y1 - y0) * Math.min(Math.abs(y1 - y0) / 2, 25)];
      const r = roomy ? 4 : 2.5;
      if (lost.length) layers.lost.push(`M${cx - r} ${cy - r}l${2 * r} ${2 * r}m0 ${-2 * r}l${-2 * r} ${2 * r}`);
      if (roomy) labels.reserve(cx - 8, cx + r, cy);
      return `M${x(time)} ${y0}L${cx} ${cy}`;
    });
    layers["lost shaft"].push(...shafts);
    if (arrow.arrived !== null) {
      const [x0, x1] = [x(departure(arrow)), x(arrow.arrived)];
      shafts.push(`M${x0} ${y0}L${x1} ${y1}`);
      layers[arrow.type].push(shafts.at(-1));
      if (roomy) layers[`${arrow.type} head`].push(arrowhead(x0, y0, x1, y1, isPeerMessage(arrow) ? 9 : 6));
    }
    if (arrows.length <= MOST_HOVERABLE || (problems(arrow) && targets.length < MOST_HOVERABLE)) {
      const took = arrow.arrived === null ? "" : `, took ${duration(arrow.arrived - arrow.sent)}`;
      const tip = () => [route(arrow), clip(messageText(arrow, scopes), 600), `${size(arrow.bytes)}, sent at ${duration(arrow.sent)}${took}`, problems(arrow)];
      targets.push(stroke(shafts.join(""), "target", { tip: () => tip().join("\n") }));
    }
  }
  const faintness = Math.sqrt(Math.max(0.1, Math.min(1, 400 / arrows.length)));
  const layer = ([style, paths]) => {
    const bold = /tables|values|lost/.test(style);
    const weight = roomy ? (bold ? 1.7 : 1) : style === "lost" ? 1.2 : bold ? 1.1 * faintness : 0.5;
    const opacity = roomy || style.includes("lost") ? 1 : bold ? faintness : 0.6;
    return stroke(paths.join(""), `arrow ${style}`, { style: `--weight: ${weight}`, opacity });
  };
  return { drawn: [Object.entries(layers).map(layer), targets], has: (style) => layers[style].length > 0 };
}

/** Writes what each message said beside its arrow, halfway between two lanes if there is room. */
function captionMessages({ arrows, x, y, pitch, labels }, scopes) {
  for (const arrow of arrows.filter((it) => isPeerMessage(it) && it.arrived !== null)) {
    const [x0, y0, x1, y1] = [x(departure(arrow)), y(arrow.from), x(arrow.arrived), y(arrow.to)];
    const lanes = Math.round(Math.abs(y1 - y0) / pitch);
    const along = [0.5, 0.26, 0.74].flatMap((part) => Array.from({ length: lanes }, (_, i) => 1 - (i + part) / lanes));
    const whole = messageText(arrow, scopes);
    const text = whole.length > 30 && arrow.type === "values" ? chosen(arrow, scopes).map(([, value]) => value).join(", ") : whole;
    labels.write(along.map((t) => [x0 + (x1 - x0) * t, y0 + (y1 - y0) * t]), arrow.type, clip(text, 46));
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

function drawFaultPeriod({ x, y, pitch, labels }, period) {
  const [top, bottom] = [least(period.lanes, y), most(period.lanes, y)];
  const margin = period.fault === "cut" ? 0 : Math.min(11, Math.max(4, pitch / 2));
  const [from, to] = [x(period.begins), x(period.ends)];
  labels.write([0.5, 0.2, 0.8].map((t) => [from + (to - from) * t - 40, (top + bottom) / 2]), "strong fault", periodText(period));
  return box(from, top - margin, to - from, bottom - top + 2 * margin, { class: "fault-period", rx: 3, tip: () => periodText(period) });
}

function drawMark({ x, y, roomy, labels }, { lane, time, what, whom }) {
  const text = whom === lane ? what : `${what} ${nameOf(whom)}`;
  const [cx, cy, decides] = [x(time), y(lane), what === "decides"];
  if (roomy && !decides) labels.write([[cx, cy - 10], [cx, cy + 11]], "fault", text);
  const tip = () => `${nameOf(lane)} ${text} at ${duration(time)}`;
  return (roomy || !decides) && svg("circle", { cx, cy, r: 3.5, fill: `var(--${decides ? "ink" : "fault"})`, tip });
}

/** As many names as fit, with those on the critical path first. */
function drawNames({ lanes, y, left, roomy }, exchange, { focus, focusOn }) {
  const onPath = new Set(exchange.paths.flatMap((path) => path.arrows.map((arrow) => arrow.to)));
  const named = [];
  for (const lane of [COORDINATOR, ...lanes.filter((it) => onPath.has(it)), ...lanes]) {
    if (named.every((other) => Math.abs(y(other) - y(lane)) >= 13)) named.push(lane);
  }
  return named.map((lane) => {
    const name = label(left - 8, y(lane), `end clickable ${roomy || onPath.has(lane) ? "strong" : "axis"}`, clip(nameOf(lane), 18));
    return configure(name, { onclick: () => focusOn(lane === COORDINATOR || lane === focus ? null : lane) }, []);
  });
}

function drawSequence(view, exchange) {
  const layout = layOut(view, exchange);
  const { lanes, x, y, left, width, pitch, roomy } = layout;
  const floor = y(lanes.at(-1)) + 18;
  const { drawn, has } = drawArrows(layout, view.overview.scopes);
  const periods = layout.periods.map((period) => drawFaultPeriod(layout, period));
  const marks = layout.marks.map((mark) => drawMark(layout, mark));
  if (pitch >= 24) captionMessages(layout, view.overview.scopes);
  const critical = exchange.paths.filter((path) => view.focus === null && path.arrows.length).map((path) => drawCritical(layout, path));
  fill("sequence", drawing(width, floor + 20, "The step's messages",
    pitch >= 4 && stroke(lanes.map((lane) => `M${left} ${y(lane)}H${width}`).join(""), "grid", { opacity: roomy ? 1 : 0.5 }),
    layout.marked.map((time) => [stroke(`M${x(time)} ${floor - 6}v5`, "arrow"), label(x(time), floor + 9, "axis middle", duration(time))]),
    periods, critical, drawn, drawNames(layout, exchange, view), marks, layout.labels.placed));
  legend("sequence-legend",
    has("tables") && ["tables", "tables"],
    has("values") && ["values", "values"],
    ["faint", "turns and reports"],
    has("lost shaft") && ["lost", "lost"],
    critical.length > 0 && ["path", "critical path"],
    roomy && "● decision");
}

