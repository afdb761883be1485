// The page's state, and what changes it. The address's fragment names the step and the agent.

/** The run, and then any that it is compared with. */
const runs = await Promise.all((byId("data-against-run") ? ["", "against-"] : [""]).map(Run.open));
const [subject, against] = runs;
const asked = new URLSearchParams(location.hash.slice(1));
let shownStep = asked.has("step") ? Number(asked.get("step")) || 0 : (subject.diff?.first_difference ?? 0);
let focusedName = asked.get("agent");
let moveCursor, player;

const stepCount = () => most(runs, (run) => run.overview.timeline.steps);
const lastStep = () => Math.max(0, stepCount() - 1);

/** Makes a run's cards. Those of a second run each follow their twin. */
function addCards(run) {
  for (const card of [...byId("run-cards").content.cloneNode(true).children]) {
    const twin = byId(card.id);
    card.dataset.card = card.id;
    for (const element of [card, ...card.querySelectorAll("[id]")]) element.id = run.id(element.id);
    if (against) card.querySelector("h2").prepend(html("span", { class: `named ${run.prefix}run` }, run.label));
    if (twin) twin.after(card);
    else byId("cards").append(card);
  }
  fill(run.id("focus"), html("option", { value: "" }, "All agents"), run.agents.map((name, id) => html("option", { value: id }, name)));
  byId(run.id("focus")).onchange = ({ target }) => focusOn(run.agents[target.value] ?? null);
  byId(run.id("to-scale")).onchange = drawStep;
}

function drawHeadings() {
  document.title = `${against ? `${subject.label} against ${against.label}` : subject.manifest.name} · sepset`;
  fill("headings", runs.map((run) => heading(run, runs)));
}

function drawLinks(run) {
  run.focus = run.agents.includes(focusedName) ? run.agents.indexOf(focusedName) : null;
  byId(run.id("focus")).value = run.focus ?? "";
  run.showLinks = drawTopology(run, focusOn);
}

function drawRuns() {
  for (const run of runs) run.status = run.result?.status ?? (LIVE && !run.overview.ended ? "running" : "unknown");
  const { rows, has_pictures: hasPictures } = subject.overview.timeline;
  byId("history").hidden = byId("controls").hidden = stepCount() <= 1;
  byId("following").hidden = subject.status !== "running";
  byId("slider").max = lastStep();
  byId("next-fault").disabled = !rows.some((row) => row.degraded || row.dropped);
  document.body.classList.toggle("worldless", !subject.result && !hasPictures);
  drawHeadings();
  for (const run of runs) {
    run.world = drawWorldCard(run);
    drawLinks(run);
  }
  moveCursor = stepCount() > 1 ? drawTimeline({ runs, steps: stepCount(), go }, subject.world.optimum) : () => {};
  return drawStep();
}

async function drawStep() {
  const step = (shownStep = Math.max(0, Math.min(Math.floor(shownStep), lastStep())));
  const records = await Promise.all(runs.map((run) => run.record(step)));
  if (step !== shownStep) return;
  byId("slider").value = step;
  fill("step", `Step ${count(step)}`);
  moveCursor(step);
  runs.forEach((run, i) => drawRecord(run, records[i]));
  document.body.dataset.step = step;
}

function drawRecord(run, record) {
  const { step, exchange } = record;
  drawStory(run, record);
  drawActions(run, record);
  run.showLinks(record);
  run.world.show?.(record);
  fill(run.id("sequence-title"), lastStep() ? `Messages in step ${count(step)}` : "Messages");
  if (exchange) {
    drawSequence(run, exchange, focusOn);
    drawPath(run, exchange);
    drawMessages(run, exchange);
  } else {
    for (const id of ["sequence-legend", "path", "messages", "messages-legend"]) fill(run.id(id));
    fill(run.id("sequence"), explainAbsence(run, step));
  }
}

function explainAbsence({ overview: { drawn, spent, timeline } }, step) {
  if (step > 0 && step >= timeline.steps) return note("The run did not get this far.");
  if (spent !== null && step + 1 >= spent) return note(`The trace's budget was spent in step ${count(spent)}, and only totals were kept after that.`);
  if (!drawn.length || drawn.includes(step)) return note("No messages have been recorded.");
  const nearest = drawn.reduce((a, b) => (Math.abs(b - step) < Math.abs(a - step) ? b : a));
  return note([
    `This page holds the messages of ${plural(drawn.length, "step")}; “sepset report --step” chooses others. `,
    html("button", { onclick: () => go(nearest) }, `Show step ${count(nearest)}`),
  ]);
}

function remember() {
  const agent = focusedName === null ? {} : { agent: focusedName };
  history.replaceState(null, "", `#${new URLSearchParams({ step: shownStep, ...agent })}`);
}

function go(step) {
  shownStep = step;
  byId("follow").checked = false;
  drawStep().then(remember);
}

function focusOn(name) {
  focusedName = name;
  runs.forEach(drawLinks);
  drawStep().then(remember);
}

function togglePlay() {
  const stride = Math.ceil(lastStep() / 200);
  const advance = () => (shownStep < lastStep() ? go(shownStep + stride) : togglePlay());
  if (!player && shownStep === lastStep()) go(0);
  player = player ? clearInterval(player) : setInterval(advance, lastStep() > 100 ? 120 : 400);
  fill("play", player ? "Pause" : "Play");
}

/** Goes to the first row after the current one, wrapping round, that passes `test`. */
function seek(test) {
  const { rows, every } = subject.overview.timeline;
  const after = rows.findIndex((row, i) => i * every > shownStep && test(row));
  go(every * Math.max(0, after < 0 ? rows.findIndex(test) : after));
}

/** Goes to the next of the rows with the highest `score`. */
function seekHighest(score) {
  const highest = most(subject.overview.timeline.rows, score);
  seek((row) => score(row) === highest);
}

function seekWorst() {
  if (!against) return seekHighest((row) => -(row.utility ?? Infinity));
  const gaps = leads(runs);
  const falls = gaps.map(({ lead }, i) => (gaps[i - 1]?.lead ?? 0) - lead);
  go(gaps[falls.indexOf(most(falls, Number))].first);
}

async function follow() {
  try {
    const overview = await subject.load("overview");
    const changed = JSON.stringify(overview) !== JSON.stringify(subject.overview) || subject.status === "disconnected";
    const before = lastStep();
    subject.overview = overview;
    if (overview.has_result) Object.assign(subject, await (await fetch("run")).json());
    // The newest step is still under way, so it is shown only once the run has stuck in it, or ended.
    const newest = lastStep() - (lastStep() > before && !overview.ended ? 1 : 0);
    const moved = byId("follow").checked && newest !== shownStep;
    if (moved) shownStep = newest;
    if (changed || moved) await drawRuns();
  } catch {
    subject.status = "disconnected";
    drawHeadings();
  }
  if (!subject.overview.has_result) setTimeout(follow, 500);
}

runs.forEach(addCards);
document.body.classList.toggle("paired", Boolean(against));
if (against) drawDifference(runs);
byId("follow").checked = !asked.has("step");
byId("slider").oninput = ({ target }) => go(Number(target.value));
byId("play").onclick = togglePlay;
byId("first-difference").hidden = subject.diff?.first_difference == null;
byId("first-difference").onclick = () => go(subject.diff.first_difference);
byId("next-fault").onclick = () => seek((row) => row.degraded || row.dropped);
byId("worst").onclick = seekWorst;
byId("slowest").onclick = () => seekHighest((row) => row.micros);
addEventListener("keydown", ({ key, target }) => {
  const move = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (move && !target.matches("input, select")) go(shownStep + move);
});
addEventListener("pointermove", showTip);
addEventListener("resize", drawRuns);
if (LIVE && byId("follow").checked) shownStep = lastStep();
await drawRuns();
if (LIVE) follow();
