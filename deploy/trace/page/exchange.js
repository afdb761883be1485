// One step in words: where its time went, and which messages were sent.

const MOST_ROWS = 200;

/** The critical path as segments of time, each spent in a process or on a link. */
function segments(exchange) {
  const all = [];
  for (const path of exchange.paths) {
    let [lane, since] = [COORDINATOR, path.start];
    const stay = (until) => {
      const silences = exchange.marks.filter((mark) => mark.what === "gives up on" && mark.lane === lane && mark.time > since && mark.time <= until);
      const what = silences.length ? `waits, and gives up on ${abridge(silences.map((mark) => nameOf(mark.whom)), 4).join(", ")}` : "works";
      if (until > since) all.push({ who: nameOf(lane), what, micros: until - since, colour: silences.length ? "fault" : "ink" });
    };
    for (const arrow of path.arrows) {
      stay(arrow.sent);
      since = arrow.sent;
      if (arrow.arrived === null) break;
      const lost = losses(arrow).length;
      all.push({
        who: route(arrow),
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

function drawPath(exchange) {
  const all = segments(exchange);
  const total = sum(all, (segment) => segment.micros);
  legend("path-legend", "what the step waited for, in order");
  if (!total) return fill("path", note("The coordinator has recorded no end to this step."));
  const longest = all.reduce((a, b) => (b.micros > a.micros ? b : a));
  let before = 0;
  const row = ({ who, what, micros, colour }) => {
    const style = `margin-left: ${(100 * before) / total}%; width: ${(100 * micros) / total}%; background: var(--${colour})`;
    before += micros;
    return html("tr", {}, html("td", { class: "who" }, who), html("td", {}, what),
      html("td", { class: "share" }, html("i", { style })), html("td", { class: "figure" }, duration(micros)));
  };
  const share = Math.round((100 * longest.micros) / total);
  fill("path",
    html("p", { class: "summary" }, "It took ", html("b", {}, duration(total)), `. The longest part, ${share}%: `,
      html("b", {}, longest.who), ` (${longest.what}).`),
    html("div", { class: "scroll", style: "max-height: 312px" }, html("table", {}, all.map(row))));
}

function drawMessages({ overview, focus }, exchange, down) {
  const messages = exchange.arrows.filter((arrow) => isPeerMessage(arrow) && (focus === null || arrow.from === focus || arrow.to === focus));
  // Where there are too many to list, those that met a fault come first.
  const listed = messages.length > MOST_ROWS ? messages.toSorted((a, b) => !problems(a) - !problems(b)).slice(0, MOST_ROWS) : messages;
  const row = (arrow) => html("tr", {},
    html("td", { class: "who" }, route(arrow)),
    html("td", {}, clip(messageText(arrow, overview.scopes), 300)),
    html("td", { class: problems(arrow) ? "bad" : "" }, problems(arrow)),
    html("td", { class: "figure" }, size(arrow.bytes)));
  const silent = abridge([...down].map((key) => key.split(" ").map(nameOf).join(" – ")), 6);
  legend("messages-legend", listed.length < messages.length ? `${count(listed.length)} of ${count(messages.length)}; choose an agent for all of its own` : plural(messages.length, "message"));
  fill("messages",
    silent.length > 0 && html("p", { class: "summary" }, html("b", {}, "Links down: "), silent.join(", ")),
    messages.length ? html("table", {}, listed.map(row)) : note("No agent sent another a message in this step."));
}

