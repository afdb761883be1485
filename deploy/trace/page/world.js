// The world itself, from the result. A kind's own script draws it, if the kind has one.

const WORLD_HEIGHT = 340;

/** Draws the world, and returns what the kind's script did: perhaps `showStep` and `optimum`. */
function drawWorldCard() {
  const { result, picture, world_data: data } = run;
  const show = (title, ...content) => {
    fill("world-title", title);
    fill("world", content);
    return {};
  };
  const setLegend = (...entries) => legend("world-legend", ...entries);
  const [width, height] = [byId("world").clientWidth, WORLD_HEIGHT];
  const drawn = result && kindScript()?.({ result, data, agents, width, height, show, setLegend });
  if (drawn) return drawn;
  if (result?.assignment) return show("The chosen values", assignmentList(result.assignment));
  if (picture) return show("The world", html("img", { alt: "The world", src: `data:image/svg+xml,${encodeURIComponent(picture)}` }));
  return show("The world", note(result?.reason ?? "The result has nothing to draw."));
}

/** Variables and their values, with those of the interfaces first. */
function assignmentList(assignment) {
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

