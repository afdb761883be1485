// The agents and their links, with each link's interface and traffic.

/** With more agents than this, names and interfaces are shown on hovering. */
const MOST_LABELLED = 16;

/** A spanning forest, rooted in the middle of each tree. `across` places each agent from left to right. */
function spanningForest() {
  const spread = (root) => {
    const reached = new Map([[root, null]]);
    for (const [agent] of reached) for (const next of neighbours[agent]) if (!reached.has(next)) reached.set(next, agent);
    return reached;
  };
  const farthest = (reached) => [...reached.keys()].at(-1);
  const nodes = agents.map((_, id) => ({ id, children: [] }));
  const [order, roots] = [[], []];
  for (const { id, depth } of nodes) {
    if (depth !== undefined) continue;
    const across = spread(farthest(spread(id)));
    const longest = [];
    for (let agent = farthest(across); agent !== null; agent = across.get(agent)) longest.push(agent);
    const middles = [longest[(longest.length - 1) >> 1], longest[longest.length >> 1]];
    const [root] = middles.sort((a, b) => neighbours[b].length - neighbours[a].length || a - b);
    for (const [agent, parent] of spread(root)) {
      nodes[agent].depth = parent === null ? 0 : nodes[parent].depth + 1;
      nodes[parent]?.children.push(nodes[agent]);
    }
    roots.push(nodes[root]);
  }
  for (const stack = roots.toReversed(); stack.length; ) {
    order.push(stack.pop());
    stack.push(...order.at(-1).children.toReversed());
  }
  const leaves = order.filter((node) => !node.children.length);
  leaves.forEach((leaf, i) => (leaf.across = (i + 0.5) / leaves.length));
  for (const node of order.toReversed()) node.across ??= (node.children[0].across + node.children.at(-1).across) / 2;
  return {
    order,
    trees: roots.length,
    leaves: leaves.length,
    depth: most(order, (node) => node.depth),
    isWhole: links.length === agents.length - roots.length,
  };
}

const forest = spanningForest();
const layered = forest.isWhole && agents.length <= MOST_LABELLED && forest.depth <= 4 && links.length > 0;

/** Where each agent is drawn: a small forest in layers, a large tree in rings, and anything else on a circle. */
function arrange(width, height) {
  const places = [];
  const [x, y] = [width / 2, height / 2];
  const round = (turns, radius) => [x + Math.sin(turns * 2 * Math.PI) * radius * (x - 70), y - Math.cos(turns * 2 * Math.PI) * radius * (y - 18)];
  const ringed = forest.isWhole && forest.trees === 1 && forest.depth <= 24 && forest.leaves > 2;
  forest.order.forEach(({ id, depth, across }, rank) => {
    if (layered) places[id] = [across * width, scale(0, forest.depth, 22, height - 22)(depth)];
    else if (ringed) places[id] = round(across, depth / forest.depth);
    else places[id] = round((forest.isWhole ? rank : id) / agents.length, 1);
  });
  return places;
}

const interfaceOf = (link) => [...new Set(link.says.flatMap((side) => interfaces[side] ?? []).map((variable) => variable.name))];

function linkTip(link, flows) {
  const direction = (from, to, says) => {
    const [, , sent = 0, , resent, dropped, bytes = 0] = flows.get(`${from} ${to}`) ?? [];
    const drops = dropped || resent ? `, ${count(dropped)} dropped, ${count(resent)} resent` : "";
    return says === null ? [] : `${route({ from, to })}: ${plural(sent, "message")}, ${size(bytes)}${drops}`;
  };
  const [a, b] = link.ends;
  return [`Interface: ${abridge(interfaceOf(link), 24).join(", ")}`, direction(a, b, link.says[0]), direction(b, a, link.says[1])].flat().join("\n");
}

/** Draws the topology, and returns a function that shows a step's faults on it. */
function drawTopology({ overview, focus, focusOn }) {
  const [width, height] = [byId("topology").clientWidth, 340];
  const places = arrange(width, height);
  const labelled = agents.length <= MOST_LABELLED;
  const flows = new Map(overview.flows.map((flow) => [`${flow[0]} ${flow[1]}`, flow]));
  const bytes = ({ ends: [a, b] }) => (flows.get(`${a} ${b}`)?.[6] ?? 0) + (flows.get(`${b} ${a}`)?.[6] ?? 0);
  const heaviest = most(links, bytes, 1);
  const crowding = Math.min(1, 250 / links.length);
  const shown = focus !== null && crowding < 1 ? links.filter((link) => link.ends.includes(focus)) : sample(links, 5000);

  const lines = shown.map((link) => stroke(`M${places[link.ends[0]]}L${places[link.ends[1]]}`, "link", {
    "stroke-width": 1 + (labelled ? 3.5 : 1.5 * crowding) * Math.sqrt(bytes(link) / heaviest),
    opacity: focus === null ? Math.max(crowding, 0.1) : link.ends.includes(focus) ? 1 : 0.2,
    tip: () => linkTip(link, flows),
  }));
  const sepset = (link) => {
    const room = Math.max(1, Math.floor(height / forest.depth / 14) - 5);
    const names = interfaceOf(link).map((name) => clip(name, Math.max(6, Math.floor(width / forest.leaves / 8))));
    const words = room === 1 && names.length > 1 ? [plural(names.length, "variable")] : abridge(names, Math.min(room, 4));
    const [upper, lower] = link.ends.map((end) => places[end]).sort((p, q) => p[1] - q[1]);
    const [x, y] = [0, 1].map((axis) => 0.44 * upper[axis] + 0.56 * lower[axis]);
    const [w, h] = [16 + 6.2 * most(words, (word) => word.length, 6), 14 * words.length + 22];
    return svg("g", { tip: () => linkTip(link, flows) },
      box(x - w / 2, y - h / 2, w, h, { class: "sepset", rx: 5 }),
      words.map((word, i) => label(x, y - h / 2 + 11 + 14 * i, "middle caption", word)),
      label(x, y + h / 2 - 10, "axis middle", size(bytes(link))));
  };
  const bodies = [];
  const nodes = agents.map((name, id) => {
    const [[x, y], short] = [places[id], clip(name, 16)];
    const w = 24 + 7.6 * short.length;
    bodies[id] = labelled
      ? box(x - w / 2, y - 14, w, 28, { class: "node", rx: 14 })
      : svg("circle", { cx: x, cy: y, r: id === focus ? 7 : Math.max(1.5, Math.min(6, 40 / Math.sqrt(agents.length))), class: "node" });
    const tip = () => `${name}: ${plural(neighbours[id].length, "link")}\nClick to see its messages alone`;
    return svg("g", { class: "clickable", tip, onclick: () => focusOn(id === focus ? null : id) },
      bodies[id], labelled && label(x, y, "middle node-name", short));
  });
  fill("topology", drawing(width, height, "The agents and their links", svg("g", { class: shown.length > 500 ? "crowded" : "" }, lines), layered && links.map(sepset), nodes));

  return (step, exchange, down) => {
    const periods = faultsIn(overview, step);
    const cut = new Set(periods.filter((period) => period.fault === "cut").map((period) => linkKey(...period.lanes)));
    const lossy = new Set(exchange?.arrows.filter((arrow) => losses(arrow).length).map((arrow) => linkKey(arrow.from, arrow.to)));
    shown.forEach((link, i) => {
      const key = linkKey(...link.ends);
      lines[i].setAttribute("class", `link ${cut.has(key) ? "cut" : down.has(key) ? "down" : lossy.has(key) ? "lossy" : ""}`);
    });
    const faulted = new Set(periods.filter((period) => period.fault !== "cut").map((period) => period.lanes[0]));
    bodies.forEach((body, id) => body.classList.toggle("faulted", faulted.has(id)));
    legend("topology-legend",
      shown.length < links.length ? `${count(shown.length)} of ${count(links.length)} links` : "width shows the run's traffic",
      lossy.size > 0 && ["lost", "lost a message"],
      down.size > 0 && ["degraded", "down"],
      periods.length > 0 && ["fault", abridge(periods.map(periodText), 2).join(", ")]);
  };
}

