// One step in words: where its time went, and which messages were sent.

/** The critical path as segments of time, each spent in a process or on a link. */
function segments(run, exchange) {
  const all = [];
  for (const path of exchange.paths) {
    let [lane, since] = [COORDINATOR, path.start];
    const stay = (until) => {
      const silences = exchange.marks.filter((mark) => mark.what === "gives up on" && mark.lane === lane && mark.time > since && mark.time <= until);
      const unheard = exchange.arrows.find((arrow) => arrow.type === "report" && arrow.from === lane && arrow.sent >= until)?.detail ?? [];
      const what = silences.length ? `waits, and gives up on ${run.names(silences.map((mark) => mark.whom), 4)}`
        : unheard.length ? `works, or waits for ${run.names(unheard, 4)}` : "works";
      if (until > since) all.push({ who: run.nameOf(lane), what, micros: until - since, colour: silences.length ? "fault" : "ink" });
    };
    for (const arrow of path.arrows) {
      stay(arrow.sent);
      since = arrow.sent;
      if (arrow.arrived === null) break;
      const lost = losses(arrow).length;
      all.push({
        who: run.route(arrow),
        what: lost ? `${arrow.type}, lost ${lost === 1 ? "once" : `${lost} times`}` : arrow.type,
        micros: arrow.arrived - arrow.sent,
        colour: lost ? "lost" : isPeerMessage(arrow) ? arrow.type : "faint",
      });
      [lane, since] = [arrow.to, arrow.arrived];
    }
    lane = COORDINATOR;
    stay(path.end);
  }
  return all;
}

function drawPath(run, exchange) {
  const all = segments(run, exchange);
  const total = sum(all, (segment) => segment.micros);
  legend(run.id("path-legend"), "what the step waited for, in order");
  if (run.manifest.is_replay) return fill(run.id("path"), note("The times of a replay mean nothing."));
  if (!total) return fill(run.id("path"), note("The coordinator has recorded no end to this step."));
  const longest = all.reduce((a, b) => (b.micros > a.micros ? b : a));
  let before = 0;
  const row = ({ who, what, micros, colour }) => {
    const style = `margin-left: ${(100 * before) / total}%; width: ${(100 * micros) / total}%; background: var(--${colour})`;
    before += micros;
    return () => html("tr", {}, html("td", { class: "who" }, who), html("td", {}, what),
      html("td", { class: "share" }, html("i", { style })), html("td", { class: "figure" }, duration(micros)));
  };
  const share = Math.round((100 * longest.micros) / total);
  fill(run.id("path"),
    html("p", { class: "summary" }, "It took ", html("b", {}, duration(total)), `. The longest part, ${share}%: `,
      html("b", {}, longest.who), ` (${longest.what}).`),
    listing(all.map(row)));
}

function drawMessages(run, exchange) {
  const { focus } = run;
  const messages = exchange.arrows.filter((arrow) => isPeerMessage(arrow) && (focus === null || arrow.from === focus || arrow.to === focus));
  const { failed = [], arrived = [] } = Object.groupBy(messages, (arrow) => (arrow.arrived === null || losses(arrow).length ? "failed" : "arrived"));
  const row = (arrow) => () => html("tr", {},
    html("td", { class: "who" }, run.route(arrow)),
    html("td", {}, clip(run.messageText(arrow), 300)),
    html("td", { class: problems(arrow) ? "bad" : "" }, problems(arrow)),
    html("td", { class: "figure" }, size(arrow.bytes)));
  legend(run.id("messages-legend"), `${plural(messages.length, "message")}${failed.length && arrived.length ? ", those that met a fault first" : ""}`);
  fill(run.id("messages"), messages.length ? listing([...failed, ...arrived].map(row)) : note("No agent sent another a message in this step."));
}

