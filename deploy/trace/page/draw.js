// Making elements, and putting numbers into words. Text only ever enters the page as text nodes.

const byId = (id) => document.getElementById(id);
const tips = new WeakMap();

/** Sets attributes and children. `tip` gives the text to show on hovering; `on…` are listeners. */
function configure(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "tip") tips.set(element, value);
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child || child === 0) element.append(child);
  return element;
}

const html = (tag, attributes = {}, ...children) => configure(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  configure(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const label = (x, y, classes, text) => svg("text", { x, y, class: classes }, text);
const box = (x, y, width, height, attributes) => svg("rect", { x, y, width, height, ...attributes });
const stroke = (d, classes, attributes) => svg("path", { d, class: classes, ...attributes });
const note = (text) => html("p", { class: "note" }, text);

function refill(element, ...children) {
  element.replaceChildren();
  configure(element, {}, children);
}

const fill = (id, ...children) => refill(byId(id), children);

const drawing = (width, height, title, ...children) =>
  svg("svg", { width, height, viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title }, children);

/** Each entry is words, or a colour and words. A colour is a name from the style sheet, or `#rrggbb`. */
function legend(id, ...entries) {
  const swatch = (colour) => html("i", { style: `background: ${colour.startsWith("#") ? colour : `var(--${colour})`}` });
  const entry = (it) => html("span", {}, Array.isArray(it) ? [swatch(it[0]), it[1]] : it);
  fill(id, entries.filter(Boolean).map(entry));
}

function showTip(event) {
  let owner = event.target;
  while (owner && !tips.has(owner)) owner = owner.parentNode;
  const tip = byId("tip");
  tip.hidden = !owner;
  if (!owner) return;
  tip.textContent = tips.get(owner)(event);
  tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)}px`;
  tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 8)}px`;
}

const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);
const most = (items, of, least = -Infinity) => items.reduce((best, item) => Math.max(best, of(item)), least);
const least = (items, of) => -most(items, (item) => -of(item));
const scale = (a, b, from, to) => (x) => from + ((x - a) / (b - a || 1)) * (to - from);

/** About `wanted` round numbers from `low` to `high`. */
function ticks(low, high, wanted) {
  const rough = (high - low || 1) / wanted;
  const power = 10 ** Math.floor(Math.log10(rough));
  const gap = [1, 2, 5, 10].map((n) => n * power).find((n) => n >= rough);
  const first = Math.ceil(low / gap);
  return Array.from({ length: Math.floor(high / gap) - first + 1 }, (_, i) => (first + i) * gap + 0);
}

const count = (n) => n.toLocaleString("en");
const figure = (x, digits = 4) => x.toLocaleString("en", { maximumSignificantDigits: digits });
const signed = (x) => `${x > 0 ? "+" : ""}${figure(x, 6)}`;
const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
const clip = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

function inUnits(amount, base, units) {
  const power = Math.min(units.length - 1, Math.max(0, Math.floor(Math.log(amount * 1.0005) / Math.log(base))));
  return `${figure(amount / base ** power, 3)} ${units[power]}`;
}

const duration = (micros) => inUnits(micros, 1000, ["µs", "ms", "s"]);
const size = (bytes) => inUnits(bytes, 1024, ["B", "KiB", "MiB", "GiB"]);

/** The first few items, and how many more there are. */
const abridge = (items, room) =>
  items.length > room ? [...items.slice(0, room - 1), `and ${count(items.length - room + 1)} more`] : items;

/** What `draw` makes of the first `room` items, with a button for more if there are any. */
function foldable(items, room, draw) {
  const holder = html("div");
  const unfold = (shown) => refill(holder, draw(items.slice(0, shown)), shown < items.length && html("p", { class: "more" },
    `${count(shown)} of ${count(items.length)} shown `,
    html("button", { onclick: () => unfold(shown + 500) }, items.length - shown > 500 ? "Show 500 more" : "Show all")));
  unfold(items.length <= room + 2 ? items.length : room);
  return holder;
}

/** A row for `listing`. It is made only when it is shown, as a step may have thousands. */
const tableRow = (...cells) => () => html("tr", {}, cells.map((cell) => html("td", {}, cell)));

const listing = (rows, headings = []) => foldable(rows, 12, (some) =>
  html("table", {}, headings.length > 0 && html("tr", {}, headings.map((words) => html("th", {}, words))), some.map((row) => row())));

const ruler = html("canvas").getContext("2d");
const FONT = getComputedStyle(document.body).fontFamily;

function textWidth(text, pixels = 12, weight = 400) {
  ruler.font = `${weight} ${pixels}px ${FONT}`;
  return ruler.measureText(text).width;
}

/** As much of a text as fits in a width. */
function fit(text, width, ...font) {
  let length = Math.min(text.length, 80);
  while (length > 2 && textWidth(clip(text, length), ...font) > width) length--;
  return clip(text, length);
}

/** The room in a drawing, which is handed out so that no two labels overlap. */
class Space {
  #taken = [];

  constructor(width, height, left = 0) {
    Object.assign(this, { width, height, left });
  }

  take(x, y, width, height) {
    this.#taken.push([x, y, x + width, y + height]);
  }

  /** Takes a rectangle if it is free, and says whether it was. */
  claim(x, y, width, height) {
    const isApart = ([left, top, right, bottom]) => x > right + 5 || x + width + 5 < left || y > bottom || y + height < top;
    const isFree = x >= this.left && y >= 0 && x + width <= this.width && y + height <= this.height && this.#taken.every(isApart);
    if (isFree) this.take(x, y, width, height);
    return isFree;
  }
}

/** At most `room` of the items, evenly spaced. */
const sample = (items, room) => items.filter((_, i) => i % Math.ceil(items.length / room) === 0);

