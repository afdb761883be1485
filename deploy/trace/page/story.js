// A step's story: what struck it, what did not arrive, what came of that, and what it earned.

/** The most items that one sentence names. */
const MOST_NAMED = 6;

const sentence = (colour, ...words) => html("li", { style: `--colour: var(--${colour})` }, words);
const named = (items) => abridge(items, MOST_NAMED).join(", ");

function linkSentences(run, { down: { byWorld, byFaults }, rounds }) {
  const parts = rounds.length ? partsOf(rounds.at(-1).parents) : [];
  const retries = rounds.filter((round) => round.retried).length;
  const struck = [...byFaults].map((key) => key.split(" ").map(Number)).sort((p, q) => p[0] - q[0] || p[1] - q[1]);
  return [
    byWorld.size > 0 && sentence("faint", `The world had ${count(byWorld.size)} of ${plural(run.links.length, "link")} down.`),
    byFaults.size > 0 && sentence("degraded", `Faults had ${plural(byFaults.size, "link")} down: ${named(struck.map(run.linkName))}.`),
    retries > 0 && sentence("degraded", `The round lost a message and was tried again ${retries === 1 ? "once" : `${retries} times`}, on the links that remained.`),
    parts.length > 1 && sentence("degraded", `The fleet planned in ${parts.length} parts: ${named(parts.map((part) => `{${run.names(part, MOST_NAMED)}}`))}.`),
  ];
}

function messageSentences(run, { arrows, disagreements }) {
  const messages = arrows.filter(isPeerMessage);
  const { late = [], lost = [] } = Object.groupBy(messages.filter((arrow) => arrow.arrived === null), (arrow) => (lateArrival(arrow) === undefined ? "lost" : "late"));
  const listed = (some) => named(some.map((arrow) => `${run.route(arrow)} (${arrow.type})`));
  const resent = messages.filter((arrow) => arrow.arrived !== null && losses(arrow).length).length;
  const lacking = arrows.filter((arrow) => arrow.type === "report" && arrow.detail.length).sort((a, b) => a.from - b.from);
  const disagreement = ({ variable, sides }) => sentence("disagree", html("b", {}, `Parts chose differently for ${variable}: `),
    sides.map(({ value, agents }) => `${value} at ${run.names(agents, MOST_NAMED)}`).join(", but "), ".");
  const unlisted = disagreements.length - MOST_NAMED;
  return [
    resent > 0 && sentence("faint", `${plural(resent, "message")} arrived only when sent again.`),
    lost.length > 0 && sentence("lost", `${plural(lost.length, "message")} did not arrive: ${listed(lost)}.`),
    late.length > 0 && sentence("degraded", `${plural(late.length, "message")} came too late: ${listed(late)}.`),
    lacking.length > 0 && sentence("lost", abridge(lacking.map(({ from, detail }) => `${run.nameOf(from)} went on without ${run.names(detail, 3)}`), MOST_NAMED).join("; "), "."),
    disagreements.slice(0, MOST_NAMED).map(disagreement),
    unlisted > 0 && sentence("disagree", `They chose differently for ${plural(unlisted, "more variable")}.`),
  ];
}

function drawStory(run, record) {
  const { step, exchange, utility, metrics, absent, degraded } = record;
  const struck = run.struckIn(step);
  const sentences = [
    struck.length > 0 && sentence("fault", `In force: ${abridge(struck.map(({ text }) => clip(text, 80)), MOST_NAMED).join("; ")}.`),
    run.overview.faults_until !== null && step >= run.overview.faults_until && sentence("fault", "This late in the run, the drawings have no room for kills, pauses and cuts."),
    linkSentences(run, record),
    exchange && messageSentences(run, exchange),
    absent.length > 0 && sentence("lost", `${run.names(absent, MOST_NAMED)} took the default action.`),
    exchange && utility !== null && !degraded && exchange.arrows.every((arrow) => arrow.arrived !== null) && sentence("values", "Every message arrived, and every agent acted."),
    !exchange && sentence("faint", step < run.overview.timeline.steps ? "The page does not hold this step's messages." : "The run did not get this far."),
  ];
  const isOneStep = run.overview.timeline.steps <= 1;
  const earned = [utility !== null && !isOneStep && ["world utility", figure(utility, 6)], ...metrics.map(([name, number]) => [name, figure(number, 6)])];
  fill(run.id("story-title"), isOneStep ? "What happened" : `Step ${count(step)}`, degraded && html("span", { class: "badge degraded" }, "degraded"));
  fill(run.id("story-legend"), earned.filter(Boolean).map(([name, words]) => html("span", { class: "earned" }, `${name} `, html("b", {}, words))));
  fill(run.id("story"), sentences);
}

/** What `--trace-world` has recorded. */
function drawActions(run, { actions }) {
  const shown = actions.filter(({ agent }) => run.focus === null || agent === run.focus);
  const row = ({ agent, observation, action, reward }) =>
    tableRow(run.nameOf(agent), html("code", {}, observation), html("code", {}, action === "null" ? "the default" : action), figure(reward, 6));
  byId(run.id("actions-card")).hidden = !actions.length;
  fill(run.id("actions"), listing(shown.map(row), ["agent", "observation", "action", "reward"]));
}

