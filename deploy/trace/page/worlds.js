// The world itself, from the result. Each drawer returns a function that shows a step.

const WORLD_HEIGHT = 340;
const TRACKS = ["#2f6fe4", "#e0457b", "#8657d8", "#e8890c", "#0b93b0", "#123f9c", "#9c1d4e", "#8a5a19"];

function drawWorld() {
  const { manifest: { kind }, result, picture } = run;
  const show = (title, ...content) => {
    fill("world-title", title);
    fill("world", content);
    return () => {};
  };
  if (result?.assignment) return show("The chosen design", design(result.assignment));
  if (kind === "expedition" && result?.world) return expedition(result.world, show);
  if (kind === "congestion" && result?.world) return congestion(result.world, show);
  if (picture) return show("The world", html("img", { alt: "The world", src: `data:image/svg+xml,${encodeURIComponent(picture)}` }));
  if (result?.cutoff != null) return show("No design is legal", note(`None does better than the cutoff of ${result.cutoff}.`));
  if (result?.conflict) return show("No design is legal", note(`The constraints of ${result.conflict.join(", ")} conflict.`));
  return show("The world", note(result?.reason ?? "The result has nothing to draw."));
}

function design(assignment) {
  const sharedNames = new Set([...variables.values()].map((variable) => variable.name));
  const { shared = [], own = [] } = Object.groupBy(Object.entries(assignment), ([name]) => (sharedNames.has(name) ? "shared" : "own"));
  const choice = ([name, state]) => html("div", {}, html("dt", {}, name), html("dd", {}, String(state)));
  const group = (title, classes, choices) => choices.length > 0 && [
    html("h3", {}, title),
    html("dl", { class: `choices ${classes}` }, choices.slice(0, 2000).map(choice)),
    choices.length > 2000 && note("The rest are in result.json."),
  ];
  return html("div", { class: "scroll" },
    group("Agreed across an interface", "shared", shared),
    group("Chosen in private, and gathered by the launcher", "", own));
}

function expedition({ field, sites, tracks, meetings, horizon }, show) {
  const width = byId("world").clientWidth;
  const richest = most(sites, (site) => Math.max(site.u, site.b));
  const colour = (id) => TRACKS[id % TRACKS.length];
  // The ground is drawn once, in cells, and moved under the tracks.
  const patch = ({ at, u, b }) => box(at[0] - 0.44, at[1] - 0.44, 0.88, 0.88, {
    rx: 0.16,
    fill: `var(--${Math.min(u, b) < 0 ? "lost" : "values"})`,
    "fill-opacity": 0.06 + 0.2 * Math.abs(Math.max(u, b) / richest),
    tip: () => `(${at.join(", ")}) pays ${figure(u)} alone, and ${figure(b)} each to two`,
  });
  const ground = svg("g", {}, box(-0.5, -0.5, field.width, field.height, { fill: "var(--ground)" }), sites.map(patch));
  const replay = svg("g");
  const key = (_, id) => svg("text", { x: 10 + 26 * id, y: WORLD_HEIGHT - 12, class: "strong halo", style: `fill: ${colour(id)}` }, agents[id]);
  show("The expedition", drawing(width, WORLD_HEIGHT, "The agents' tracks", ground, replay));

  return (step) => {
    const action = Math.min(tracks[0].length - 1, (step + 1) * horizon);
    const walked = tracks.map((track) => track.slice(0, action + 1));
    const cells = walked.flat();
    const [[west, east], [north, south]] = [0, 1].map((axis) => [least(cells, (at) => at[axis]), most(cells, (at) => at[axis])]);
    const side = Math.min(48, width / (east - west + 3), WORLD_HEIGHT / (south - north + 3));
    const x = (column) => width / 2 + (column - (west + east) / 2) * side;
    const y = (row) => WORLD_HEIGHT / 2 + (row - (north + south) / 2) * side;
    ground.setAttribute("transform", `translate(${x(0)} ${y(0)}) scale(${side})`);

    // Agents that walk together are drawn side by side.
    const place = (id, [column, row]) => [x(column), y(row)].map((it) => it + side * 0.2 * ((id % 3) - 1));
    const line = (id, stretch, attributes) =>
      svg("polyline", { points: stretch.map((at) => place(id, at)).join(" "), stroke: colour(id), ...attributes });
    const rover = (track, id) => {
      const [cx, cy] = place(id, track.at(-1));
      const tip = () => `${agents[id]} at (${track.at(-1).join(", ")})`;
      return svg("circle", { cx, cy, r: Math.max(4.5, Math.min(8, side / 3)), class: "rover", fill: colour(id), tip });
    };
    const met = meetings.filter((meeting) => meeting.action <= action);
    const ring = ({ at, agents: ids, reward }) => {
      const tip = () => `${ids.map(nameOf).join(" and ")} met here, for ${figure(reward)}`;
      return svg("circle", { cx: x(at[0]), cy: y(at[1]), r: Math.max(3, side * 0.42), fill: "var(--path)", tip });
    };
    refill(replay,
      met.map(ring),
      walked.map((track, id) => line(id, track, { "stroke-width": 1.6, opacity: 0.7 })),
      walked.map((track, id) => line(id, track.slice(-1 - horizon), { "stroke-width": 3.2 })),
      walked.map(rover),
      tracks.length <= TRACKS.length && tracks.map(key));
    legend("world-legend",
      ["values", "reward"],
      ["path", plural(met.length, "meeting")],
      action < (step + 1) * horizon ? `recorded up to action ${count(action)}` : `after ${plural(action, "action")}`);
  };
}

function congestion({ counts, every, capacities, optimal_counts: optimal }, show) {
  const width = byId("world").clientWidth;
  const [left, floor] = [34, WORLD_HEIGHT - 24];
  const highest = most([...counts, optimal].flat(), (n) => n, 1);
  const y = scale(0, highest, floor, 20);
  const pitch = (width - left) / capacities.length;
  const x = (action, across = 0.5) => left + pitch * (action + across);
  // Any two actions of one capacity may swap loads, so the optimum is matched to the counts by rank.
  const alike = Object.values(Object.groupBy(capacities.keys(), (action) => capacities[action]));
  const bars = svg("g");
  show("Agents on each action", drawing(width, WORLD_HEIGHT, "The number of agents on each action",
    ticks(0, highest, 5).filter(Number.isInteger).map((tick) => [stroke(`M${left} ${y(tick)}H${width}`, "grid"), label(left - 8, y(tick), "axis end", tick)]),
    sample([...capacities.keys()], 16).map((action) => label(x(action), floor + 13, "axis middle", pitch > 60 ? `action ${action}` : action)),
    bars));

  return (step) => {
    const row = Math.min(counts.length - 1, Math.floor(step / every));
    const loads = counts[row] ?? [];
    const best = [];
    for (const actions of alike) {
      const wanted = actions.map((action) => optimal[action]).sort((a, b) => a - b);
      actions.toSorted((a, b) => loads[a] - loads[b]).forEach((action, rank) => (best[action] = wanted[rank]));
    }
    refill(bars, loads.map((load, action) => [
      box(x(action, 0.18), y(load), pitch * 0.64, floor - y(load), { rx: 3, fill: "var(--tables)",
        tip: () => `Action ${action}: ${plural(load, "agent")}\ncapacity ${capacities[action]}, and ${best[action]} at the optimum` }),
      stroke(`M${x(action, 0.1)} ${y(best[action])}H${x(action, 0.9)}`, "cursor"),
      pitch > 22 && label(x(action), Math.min(y(load), Math.abs(y(load) - y(best[action])) < 22 ? y(best[action]) : floor) - 10, "middle strong", load),
    ]));
    legend("world-legend", ["tables", `in step ${count(row * every)}`], "— at the optimum");
  };
}

