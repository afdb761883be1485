// Where each agent is drawn. Wherever the links leave a choice, agents keep the scenario's order.

/** With more agents than this, names and interfaces are shown on hovering. */
const MOST_LABELLED = 16;

/** The agents that `root` reaches, nearest first, each with the one that it was reached from. */
function spread(neighbours, root) {
  const reached = new Map([[root, null]]);
  for (const [agent] of reached) for (const next of neighbours[agent]) if (!reached.has(next)) reached.set(next, agent);
  return reached;
}

/** A spanning forest, rooted in the middle of each tree. `across` places each agent from left to right. */
function spanningForest({ agents, links, neighbours }) {
  const farthest = (reached) => [...reached.keys()].at(-1);
  const nodes = agents.map((_, id) => ({ id, children: [] }));
  const [order, roots, spines] = [[], [], []];
  for (const { id, depth } of nodes) {
    if (depth !== undefined) continue;
    const across = spread(neighbours, farthest(spread(neighbours, id)));
    const longest = [];
    for (let agent = farthest(across); agent !== null; agent = across.get(agent)) longest.push(agent);
    const middles = [longest[(longest.length - 1) >> 1], longest[longest.length >> 1]];
    const [root] = middles.sort((a, b) => neighbours[b].length - neighbours[a].length || a - b);
    for (const [agent, parent] of spread(neighbours, root)) {
      nodes[agent].depth = parent === null ? 0 : nodes[parent].depth + 1;
      nodes[parent]?.children.push(nodes[agent]);
    }
    roots.push(nodes[root]);
    spines.push(longest[0] < longest.at(-1) ? longest : longest.toReversed());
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
    spines,
    leaves: leaves.length,
    depth: most(order, (node) => node.depth),
    isWhole: links.length === agents.length - roots.length,
  };
}

/**
 * Each agent's place: short chains from left to right, a small forest in layers, a large tree in
 * rings, and anything else round a circle. `hasRoom` says whether interfaces fit beside the links.
 */
function arrange(run, width, height) {
  const { order, spines, leaves, depth, isWhole } = (run.forest ??= spanningForest(run));
  const size = run.agents.length;
  const isSmall = isWhole && size <= MOST_LABELLED && run.links.length > 0;
  const longest = most(spines, (spine) => spine.length);
  const places = [];
  const [x, y] = [width / 2, height / 2];
  const round = (turns, radius) => [x + Math.sin(turns * 2 * Math.PI) * radius * (x - 70), y - Math.cos(turns * 2 * Math.PI) * radius * (y - 22)];
  if (isSmall && spines.flat().length === size && spines.length <= 3 && longest <= 8) {
    spines.forEach((spine, row) => spine.forEach((id, i) => (places[id] = [((i + 0.5) * width) / longest, ((row + 0.35) * height) / spines.length])));
    return { places, hasRoom: true };
  }
  const isLayered = isSmall && depth <= 4 && leaves <= 10;
  const isRinged = isWhole && size > MOST_LABELLED && spines.length === 1 && depth <= 24 && leaves > 2;
  // A long chain goes round the circle link by link.
  const circle = !isWhole ? [...run.agents.keys()] : spines.flat().length === size ? spines.flat() : order.map((node) => node.id);
  if (isLayered) for (const node of order) places[node.id] = [node.across * width, scale(0, depth, 22, height - 22)(node.depth)];
  else if (isRinged) for (const node of order) places[node.id] = round(node.across, node.depth / depth);
  else circle.forEach((id, rank) => (places[id] = round(rank / size, 1)));
  return { places, hasRoom: isLayered };
}

