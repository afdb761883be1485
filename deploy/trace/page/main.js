// The page's state, and what changes it. The address's fragment names the step and the agent.

const asked = new URLSearchParams(location.hash.slice(1));
const view = {
  overview: await load("overview"),
  status: null,
  step: Number(asked.get("step")) || 0,
  focus: agents.includes(asked.get("agent")) ? agents.indexOf(asked.get("agent")) : null,
  go,
  focusOn,
};
let moveCursor, showFaults, world, player;

const lastStep = () => Math.max(0, view.overview.timeline.steps - 1);
const rowOf = (step) => view.overview.timeline.rows[Math.floor(step / view.overview.timeline.every)];

function drawRun() {
  const { steps, rows } = view.overview.timeline;
  view.status = run.result?.status ?? (LIVE && !view.overview.ended ? "running" : "unknown");
  byId("history").hidden = byId("controls").hidden = steps <= 1;
  byId("following").hidden = view.status !== "running";
  byId("slider").max = lastStep();
  byId("next-fault").disabled = !rows.some((row) => row.degraded || row.dropped);
  drawHeading(view);
  document.body.classList.toggle("worldless", !run.result);
  world = drawWorldCard();
  moveCursor = steps > 1 ? drawTimeline(view, world.optimum) : () => {};
  showFaults = drawTopology(view);
  return drawStep();
}

const turnsOf = async (step) => (view.overview.drawn.includes(step) ? load(`step/${step}`) : []);

async function drawStep() {
  const step = (view.step = Math.max(0, Math.min(Math.floor(view.step), lastStep())));
  const [turns, before] = await Promise.all([turnsOf(step), turnsOf(step - 1)]);
  if (step !== view.step) return;
  const exchange = turns.length ? readExchange(turns) : null;
  // Agents that talk after their feedback are told of a step's outages in the turn before.
  const announced = [...turns, ...before].flatMap((turn) => turn.down);
  const down = new Set(announced.filter(([, , when]) => when === step).map(([a, b]) => linkKey(a, b)));
  const degraded = view.overview.timeline.every === 1 && rowOf(step)?.degraded;
  byId("slider").value = step;
  fill("step", `Step ${count(step)}`);
  fill("sequence-title", lastStep() ? `Messages in step ${count(step)}` : "Messages", degraded > 0 && ", which was degraded");
  moveCursor(step);
  showFaults(step, exchange, down);
  world.showStep?.(step);
  if (exchange) {
    drawSequence(view, exchange);
    drawPath(exchange);
    drawMessages(view, exchange, down);
  } else {
    for (const id of ["sequence-legend", "path", "messages", "messages-legend"]) fill(id);
    fill("sequence", explainAbsence(step));
  }
  document.body.dataset.step = step;
}

function explainAbsence(step) {
  const { drawn, spent } = view.overview;
  if (!drawn.length) return note("No messages have been recorded.");
  const nearest = drawn.reduce((a, b) => (Math.abs(b - step) < Math.abs(a - step) ? b : a));
  const why = spent !== null && step + 1 >= spent
    ? `The trace's budget was spent in step ${count(spent)}, and only totals were kept after that. `
    : `This page holds the messages of ${plural(drawn.length, "step")}; “sepset report --step” chooses others. `;
  return note([why, html("button", { onclick: () => go(nearest) }, `Show step ${count(nearest)}`)]);
}

function remember() {
  const agent = view.focus === null ? {} : { agent: agents[view.focus] };
  history.replaceState(null, "", `#${new URLSearchParams({ step: view.step, ...agent })}`);
}

function go(step) {
  view.step = step;
  byId("follow").checked = false;
  drawStep().then(remember);
}

function focusOn(agent) {
  view.focus = agent;
  byId("focus").value = agent ?? "";
  showFaults = drawTopology(view);
  drawStep().then(remember);
}

function togglePlay() {
  const stride = Math.ceil(lastStep() / 200);
  const advance = () => (view.step < lastStep() ? go(view.step + stride) : togglePlay());
  if (!player && view.step === lastStep()) go(0);
  player = player ? clearInterval(player) : setInterval(advance, lastStep() > 100 ? 120 : 400);
  fill("play", player ? "Pause" : "Play");
}

/** Goes to the first row after the current one, wrapping round, that passes `test`. */
function seek(test) {
  const { rows, every } = view.overview.timeline;
  const after = rows.findIndex((row, i) => i * every > view.step && test(row));
  go(every * Math.max(0, after < 0 ? rows.findIndex(test) : after));
}

async function follow() {
  try {
    const overview = await load("overview");
    const changed = JSON.stringify(overview) !== JSON.stringify(view.overview) || view.status === "disconnected";
    const before = lastStep();
    view.overview = overview;
    if (overview.has_result) Object.assign(run, await (await fetch("run")).json());
    // The newest step is still under way, so it is shown only once the run has stuck in it, or ended.
    const newest = lastStep() - (lastStep() > before && !overview.ended ? 1 : 0);
    const moved = byId("follow").checked && newest !== view.step;
    if (moved) view.step = newest;
    if (changed || moved) await drawRun();
  } catch {
    drawHeading(Object.assign(view, { status: "disconnected" }));
  }
  if (!view.overview.has_result) setTimeout(follow, 500);
}

fill("focus", html("option", { value: "" }, "All agents"), agents.map((name, id) => html("option", { value: id }, name)));
byId("focus").value = view.focus ?? "";
byId("focus").onchange = ({ target }) => focusOn(target.value === "" ? null : Number(target.value));
byId("follow").checked = !asked.has("step");
byId("slider").oninput = ({ target }) => go(Number(target.value));
byId("to-scale").onchange = drawStep;
byId("play").onclick = togglePlay;
byId("next-fault").onclick = () => seek((row) => row.degraded || row.dropped);
byId("slowest").onclick = () => {
  const slowest = most(view.overview.timeline.rows, (row) => row.micros);
  seek((row) => row.micros === slowest);
};
addEventListener("keydown", ({ key, target }) => {
  const move = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (move && !target.matches("input, select")) go(view.step + move);
});
addEventListener("pointermove", showTip);
addEventListener("resize", drawRun);
if (LIVE && byId("follow").checked) view.step = lastStep();
await drawRun();
if (LIVE) follow();
