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
const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
const clip = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

function inUnits(amount, base, units) {
  const power = Math.min(units.length - 1, Math.max(0, Math.floor(Math.log(amount) / Math.log(base))));
  return `${figure(amount / base ** power, 3)} ${units[power]}`;
}

const duration = (micros) => inUnits(micros, 1000, ["µs", "ms", "s"]);
const size = (bytes) => inUnits(bytes, 1024, ["B", "KiB", "MiB", "GiB"]);

/** The first few items, and how many more there are. */
const abridge = (items, room) =>
  items.length > room ? [...items.slice(0, room - 1), `and ${count(items.length - room + 1)} more`] : items;

/** At most `room` of the items, evenly spaced. */
const sample = (items, room) => items.filter((_, i) => i % Math.ceil(items.length / room) === 0);

