// Making elements. Text only ever becomes text nodes, so no name is read as markup.

const FONT = "Inter, system-ui, 'Segoe UI', Roboto, Helvetica, Arial, sans-serif";
const byId = (id) => document.getElementById(id);
const dataOf = (id) => JSON.parse(byId(id).textContent);
const range = (length) => Array.from({ length }, (_, index) => index);
const whole = new Intl.NumberFormat("en").format;
const plural = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat(2)) if (child) element.append(child);
  return element;
}

function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Drawings grow with the text, which is larger on a large screen. */
const zoom = () => Math.max(1, parseFloat(getComputedStyle(document.body).fontSize) / 15);

function drawing(width, height, attributes, ...children) {
  const size = { width: width * zoom(), height: height * zoom(), viewBox: `0 0 ${width} ${height}` };
  return svg("svg", { ...size, "font-family": FONT, ...attributes }, ...children);
}

function label(x, y, text, anchor = "middle", attributes = {}) {
  return svg("text", { x, y, dy: ".35em", "text-anchor": anchor, ...attributes }, text);
}

function arrowHead(x, y, direction, attributes = {}) {
  return svg("path", { d: `M${x} ${y}l${-8 * direction} -4v8z`, ...attributes });
}

const ruler = document.createElement("canvas").getContext("2d");

function textWidth(text, size) {
  ruler.font = `${size}px ${FONT}`;
  return ruler.measureText(text).width;
}

/** The text, cut short with an ellipsis if it is wider than `width`. */
function fitted(text, width, size) {
  const full = textWidth(text, size);
  if (full <= width) return text;
  const letters = [...text];
  let kept = Math.ceil((letters.length * width) / full);
  const shortened = () => letters.slice(0, kept).join("") + "…";
  while (kept > 1 && textWidth(shortened(), size) > width) kept--;
  return shortened();
}

/** The text as one line or two, of which the second may be cut short. */
function twoLines(text, width, size) {
  const first = fitted(text, width, size);
  if (first === text) return [text];
  const gap = Math.max(...[..." =…"].map((char) => first.lastIndexOf(char, first.length - 2) + 1));
  const length = gap > first.length / 3 ? gap : first.length - 1;
  return [text.slice(0, length), fitted(text.slice(length), width, size)];
}

/**
 * A map from each of some names to its lines as `cut` shortens it, no two of them alike. Names that
 * are cut alike lose most of the start that they share instead. Numbers are the last resort.
 */
function distinctLabels(names, cut) {
  const labels = new Map(names.map((name) => [name, cut(name)]));
  const seen = (name) => labels.get(name).join("").replace(/\s/g, "");
  const clashes = () => [...Map.groupBy(names, seen).values()].filter((group) => group.length > 1);
  for (const kept of [8, 8, 3, 0]) {
    for (const group of clashes()) {
      const letters = group.map((name) => [...name]);
      const [first] = letters;
      const differs = first.findIndex((char, index) => letters.some((its) => its[index] !== char));
      const shared = differs < 0 ? first.length : differs;
      // Resume at the word that differs, or a few letters before the difference in a long one.
      const from = Math.max(first.lastIndexOf(" ", shared - 1) + 1, shared - kept);
      const start = first.slice(0, Math.min(kept, from)).join("").trimEnd();
      group.forEach((name, i) => labels.set(name, cut(`${start}…${letters[i].slice(from).join("")}`)));
    }
  }
  if (clashes().length) names.forEach((name, i) => labels.set(name, cut(`${i + 1}. ${name}`)));
  return labels;
}

/** Hand the reader a file that the page has made. */
function download(name, type, text) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Call `draw` whenever the element's width changes. */
function onResize(element, draw) {
  let width = element.clientWidth;
  new ResizeObserver(() => {
    if (element.clientWidth === width) return;
    width = element.clientWidth;
    requestAnimationFrame(draw);
  }).observe(element);
}
