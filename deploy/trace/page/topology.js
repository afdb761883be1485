// The agents and their links, with each link's interface and traffic, and each round's tree.

const TOPOLOGY_HEIGHT = 326;

/** A flow of the overview, with its parts named. */
const readFlow = ([from, to, sent, received, resent, dropped, bytes, lost, late, duplicate]) =>
  ({ from, to, sent, received, resent, dropped, bytes, lost, late, duplicate });

const interfaceOf = (run, link) => [...new Set(link.says.flatMap((side) => run.interfaces[side] ?? []).map((variable) => variable.name))];

function linkTip(run, link, flows) {
  const direction = (from, to, says) => {
    const flow = flows.get(`${from} ${to}`) ?? { sent: 0, bytes: 0 };
    const counted = [...(run.manifest.owner ? [] : ["lost"]), "late", "duplicate", "resent"].filter((name) => flow[name] > 0);
    const words = [plural(flow.sent, "message"), size(flow.bytes), ...counted.map((name) => `${count(flow[name])} ${name}`)];
    return says === null ? [] : `${run.route({ from, to })}: ${words.join(", ")}`;
  };
  const [a, b] = link.ends;
  const directions = [direction(a, b, link.says[0]), direction(b, a, link.says[1])];
  return [`Interface: ${abridge(interfaceOf(run, link), 24).join(", ")}`, a < b ? directions : directions.reverse()].flat(2).join("\n");
}

/** Each agent's shape, which takes its room in `space`. A name is cut to the gap beside it. */
function drawAgents(run, places, space, focusOn) {
  const labelled = run.agents.length <= MOST_LABELLED;
  return run.agents.map((name, id) => {
    const [x, y] = places[id];
    const tip = () => `${name}: ${plural(run.neighbours[id].length, "link")}\nClick to see its messages alone`;
    const group = (...shapes) => svg("g", { class: "clickable agent", tip, onclick: () => focusOn(id === run.focus ? null : name) }, shapes);
    if (!labelled) {
      const r = id === run.focus ? 7 : Math.max(1.5, Math.min(6, 40 / Math.sqrt(run.agents.length)));
      return group(svg("circle", { cx: x, cy: y, r, class: "node" }));
    }
    const beside = places.filter((place, other) => other !== id && Math.abs(place[1] - y) < 30);
    const gap = Math.min(150, 2 * x, 2 * (space.width - x), ...beside.map((place) => Math.abs(place[0] - x)));
    const short = fit(name, gap - 24, 13, 600);
    const w = 20 + textWidth(short, 13, 600);
    space.take(x - w / 2, y - 14, w, 28);
    return group(box(x - w / 2, y - 14, w, 28, { class: "node", rx: 14 }), label(x, y, "middle node-name", short));
  });
}

/** A box with a link's variables and traffic, in as many words as there is room for. */
function drawInterface(names, traffic, [p, q], space, widest) {
  const [upper, lower] = p[1] <= q[1] ? [p, q] : [q, p];
  const along = (t) => [0, 1].map((axis) => (1 - t) * upper[axis] + t * lower[axis]);
  const short = names.map((name) => fit(name, widest - 14, 11));
  for (const words of [abridge(short, 4), abridge(short, 2), [plural(names.length, "variable")], []]) {
    const [w, h] = [14 + most([...words, traffic], (word) => textWidth(word, 11)), 14 * words.length + 22];
    // A level link has its box below or above it, and any other has it on the line.
    const middle = along(0.5);
    const spots = p[1] === q[1] ? [1, -1].map((side) => [middle[0], middle[1] + side * (h / 2 + 18)]) : [0.56, 0.66, 0.46, 0.36].map(along);
    const [x, y] = spots.find(([x, y]) => space.claim(x - w / 2, y - h / 2, w, h)) ?? [];
    if (x === undefined) continue;
    return svg("g", {},
      p[1] === q[1] && stroke(`M${middle}L${[x, y]}`, "leader"),
      box(x - w / 2, y - h / 2, w, h, { class: "sepset", rx: 5 }),
      words.map((word, i) => label(x, y - h / 2 + 11 + 14 * i, "middle caption", word)),
      label(x, y + h / 2 - 10, "axis middle", traffic));
  }
}

/** Draws the topology, and returns a function that shows a step on it. */
function drawTopology(run, focusOn) {
  const { links, focus, overview } = run;
  const width = byId(run.id("topology")).clientWidth;
  const { places, hasRoom } = arrange(run, width, TOPOLOGY_HEIGHT);
  const labelled = run.agents.length <= MOST_LABELLED;
  const hasTrees = overview.timeline.rows.some((row) => row.parts);
  const flows = new Map(overview.flows.map((flow) => [`${flow[0]} ${flow[1]}`, readFlow(flow)]));
  const bytes = ({ ends: [a, b] }) => (flows.get(`${a} ${b}`)?.bytes ?? 0) + (flows.get(`${b} ${a}`)?.bytes ?? 0);
  const heaviest = most(links, bytes, 1);
  const crowding = Math.min(1, 250 / links.length);
  const shown = focus !== null && crowding < 1 ? links.filter((link) => link.ends.includes(focus)) : sample(links, 5000);
  const path = ([a, b]) => `M${places[a]}L${places[b]}`;

  const lines = shown.map((link) => stroke(path(link.ends), "link", {
    "stroke-width": hasTrees ? 1.2 : 1 + (labelled ? 3.5 : 1.5 * crowding) * Math.sqrt(bytes(link) / heaviest),
    opacity: focus === null ? Math.max(crowding, 0.1) : link.ends.includes(focus) ? 1 : 0.2,
    tip: () => linkTip(run, link, flows),
  }));
  const space = new Space(width, TOPOLOGY_HEIGHT);
  const nodes = drawAgents(run, places, space, focusOn);
  const widest = Math.max(70, Math.min(150, width / run.forest.leaves - 6));
  const interfaces = (hasRoom ? links : []).map((link) => {
    const drawn = drawInterface(interfaceOf(run, link), size(bytes(link)), link.ends.map((end) => places[end]), space, widest);
    return drawn && configure(drawn, { tip: () => linkTip(run, link, flows) }, []);
  });
  const tree = svg("g", { class: "tree", "stroke-width": labelled ? 3.5 : 1.6 });
  const classes = `${shown.length > 500 ? "crowded" : ""} ${hasTrees ? "spare" : ""} ${labelled ? "" : "many"}`;
  fill(run.id("topology"), drawing(width, TOPOLOGY_HEIGHT, "The agents and their links", svg("g", { class: classes }, lines), tree, interfaces, nodes));

  /** Shows a step's faults, and the tree of one of its rounds: by default, the last. */
  function show(record, number = record.rounds.length - 1) {
    const { step, exchange, rounds } = record;
    const { parents = [], down = record.down } = rounds[number] ?? {};
    const periods = run.periodsIn(step);
    const cut = linkKeys(periods.filter((period) => period.fault === "cut").map((period) => period.lanes));
    const messages = exchange?.arrows.filter(isPeerMessage) ?? [];
    const lossy = linkKeys(messages.filter((arrow) => losses(arrow).length || arrow.arrived === null).map(({ from, to }) => [from, to]));
    const states = [["blocked", down.byWorld], ["cut", cut], ["down", down.byFaults], ["lossy", lossy]];
    const stateOf = (ends) => states.find(([, keys]) => keys.has(linkKey(...ends)))?.[0] ?? "";
    shown.forEach((link, i) => lines[i].setAttribute("class", `link ${stateOf(link.ends)}`));
    refill(tree, parents.map((parent, child) => parent !== null && stroke(path([parent, child]), `branch ${stateOf([parent, child])}`)));

    const faulted = new Set([...periods.filter((period) => period.fault !== "cut").map((period) => period.lanes[0]), ...record.absent]);
    const disagreeing = new Set(exchange?.disagreements.flatMap(({ sides }) => sides.flatMap((side) => side.agents)));
    nodes.forEach((node, id) => {
      node.classList.toggle("root", parents[id] === null);
      node.classList.toggle("faulted", faulted.has(id));
      node.classList.toggle("disagrees", disagreeing.has(id));
    });
    const option = (round, i) => html("option", { value: i, ...(i === number && { selected: "" }) }, `round ${i + 1}${round.retried ? ", tried again" : ""}`);
    fill(run.id("topology-title"), hasTrees ? "Links and tree" : "Links and interfaces",
      rounds.length > 1 && html("select", { "aria-label": "Round", onchange: ({ target }) => show(record, Number(target.value)) }, rounds.map(option)));
    legend(run.id("topology-legend"),
      parents.length > 0 && ["tables", "tree and root"],
      shown.length < links.length ? `${count(shown.length)} of ${count(links.length)} links` : hasTrees ? ["link", "up"] : "width shows the run's traffic",
      interfaces.some((drawn) => !drawn) && "hover for the other interfaces",
      down.byWorld.size > 0 && "┄ down by the world",
      down.byFaults.size > 0 && ["degraded", "down"],
      lossy.size > 0 && ["lost", "lost a message"],
      disagreeing.size > 0 && ["disagree", "chose differently"],
      periods.length > 0 ? ["fault", abridge(periods.map(run.periodText), 2).join(", ")] : faulted.size > 0 && ["fault", "absent"]);
  }
  return show;
}

