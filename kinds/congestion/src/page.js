// The report's view of a congestion game: the agents on each action, beside the optimum.

function drawWorld({ result, width, height, show, setLegend }) {
  if (!result.world) return;
  const { counts, every, capacities, optimum, optimal_counts: optimal } = result.world;
  const [left, floor] = [34, height - 24];
  const highest = most([...counts, optimal].flat(), (n) => n, 1);
  const y = scale(0, highest, floor, 20);
  const pitch = (width - left) / capacities.length;
  const x = (action, across = 0.5) => left + pitch * (action + across);
  // Any two actions of one capacity may swap loads, so the optimum is matched to the counts by rank.
  const alike = Object.values(Object.groupBy(capacities.keys(), (action) => capacities[action]));
  const bars = svg("g");
  show("Agents on each action", drawing(width, height, "The number of agents on each action",
    ticks(0, highest, 5).filter(Number.isInteger).map((tick) => [stroke(`M${left} ${y(tick)}H${width}`, "grid"), label(left - 8, y(tick), "axis end", tick)]),
    sample([...capacities.keys()], 16).map((action) => label(x(action), floor + 13, "axis middle", pitch > 60 ? `action ${action}` : action)),
    bars));

  function showStep(step) {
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
    setLegend(["tables", `in step ${count(row * every)}`], "— at the optimum");
  }
  return { showStep, optimum };
}
