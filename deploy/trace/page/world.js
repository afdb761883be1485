// The world itself: what its kind's own script draws, or else the world's own pictures.

const WORLD_HEIGHT = 340;

/** An SVG document as an image, in which none of its scripts runs and nothing is fetched. */
function pictureSource(picture) {
  // A browser shows no image whose namespace is left out, as it is in SVG written for HTML.
  const named = /<svg[^>]*\sxmlns\s*=/.test(picture) ? picture : picture.replace("<svg", '<svg xmlns="http://www.w3.org/2000/svg"');
  return `data:image/svg+xml,${encodeURIComponent(named.trimStart())}`;
}

/** Draws the world, and returns a function that shows a step in it, and any `optimum`. */
function drawWorldCard(run) {
  const { result, picture, world_data: data, agents, overview: { timeline } } = run;
  const show = (title, ...content) => {
    fill(run.id("world-title"), title);
    fill(run.id("world"), content);
    return {};
  };
  const setLegend = (...entries) => legend(run.id("world-legend"), ...entries);
  const [width, height] = [byId(run.id("world")).clientWidth, WORLD_HEIGHT];
  const drawn = result && kindScript()?.({ result, data, agents, timeline, width, height, show, setLegend });
  if (drawn) return { optimum: drawn.optimum, show: ({ step }) => drawn.showStep?.(Math.min(step, Math.max(0, timeline.steps - 1))) };
  if (timeline.has_pictures) return stepPictures(show);
  if (result?.assignment) return show("The chosen values", assignmentList(result.assignment));
  if (picture) return show("The world", html("img", { alt: "The world", src: pictureSource(picture) }));
  return show("The world", note(result?.reason ?? "This world draws no picture."));
}

function stepPictures(show) {
  const image = html("img", { alt: "The world", height: WORLD_HEIGHT });
  image.onerror = () => image.replaceWith(note("The world's picture of this step is not well-formed SVG."));
  return {
    show({ step, picture }) {
      if (picture) image.src = pictureSource(picture);
      show(`The world after step ${count(step)}`, picture ? image : note("No picture of this step was kept."));
    },
  };
}

/** Variables and their values, with those of the interfaces first. */
function assignmentList(assignment) {
  const sharedNames = new Set(runs.flatMap((run) => [...run.variables.values()]).map((variable) => variable.name));
  const { shared = [], own = [] } = Object.groupBy(Object.entries(assignment), ([name]) => (sharedNames.has(name) ? "shared" : "own"));
  const choice = ([name, state]) => html("div", {}, html("dt", {}, name), html("dd", {}, String(state)));
  const group = (title, classes, choices) => choices.length > 0 && [
    html("h3", {}, title),
    foldable(choices, 24, (some) => html("dl", { class: `choices ${classes}` }, some.map(choice))),
  ];
  return html("div", {},
    group("Agreed across an interface", "shared", shared),
    group("Chosen in private, and gathered by the launcher", "", own));
}

