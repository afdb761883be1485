// The report's replay of an expedition. `picture.rs` draws the map, and this shows it up to a step.

/** The least width and height of what is shown, in the map's own units. */
const LEAST_VIEW = 260;

function drawWorld({ result, data, agents, width, height, show, setLegend }) {
  if (!data) return;
  const { horizon, tracks, meetings } = result.world;
  const drawn = new DOMParser().parseFromString(data.svg, "image/svg+xml").documentElement;
  const map = drawing(width, height, "The agents' tracks", [...drawn.children]);
  show("The expedition", map);
  const rovers = [...map.querySelectorAll(".track")].map((group) => {
    const [line, end] = [group.querySelector("polyline"), group.querySelector("circle")];
    return { line, end, points: line.getAttribute("points").split(" ") };
  });
  const visits = [...map.querySelectorAll("[data-action]")];

  function showStep(step) {
    const action = Math.min(tracks[0].length - 1, (step + 1) * horizon);
    for (const { line, end, points } of rovers) {
      const [cx, cy] = points[action].split(",");
      line.setAttribute("points", points.slice(0, action + 1).join(" "));
      configure(end, { cx, cy }, []);
    }
    for (const visit of visits) visit.style.display = visit.dataset.action <= action ? "" : "none";
    const walked = map.querySelector(".tracks").getBBox();
    const [w, h] = [walked.width, walked.height].map((side) => Math.max(1.2 * side, LEAST_VIEW));
    map.setAttribute("viewBox", [walked.x + (walked.width - w) / 2, walked.y + (walked.height - h) / 2, w, h].join(" "));
    setLegend(
      ...data.colours.map((colour, id) => [colour, agents[id]]),
      ["path", plural(meetings.filter((meeting) => meeting.action <= action).length, "meeting")],
      action < (step + 1) * horizon ? `recorded up to action ${count(action)}` : `after ${plural(action, "action")}`);
  }
  return { showStep };
}
