// What the plot and the graph share. Their looks are attributes, so that a saved SVG keeps them.

const INK = "#1b2433";
const MUTED = "#5a6577";
const GRID = "#e6e9ef";
const SHADES = [[247, 197, 92], [238, 129, 66], [202, 62, 94], [124, 35, 122], [42, 24, 92]];

/** A colour for a share from 0 to 1. It darkens throughout, so it also works in grey. */
function shade(share) {
  const position = Math.max(0, Math.min(1, share)) * (SHADES.length - 1);
  const index = Math.min(Math.floor(position), SHADES.length - 2);
  const [from, to] = SHADES.slice(index);
  return `rgb(${from.map((value, i) => Math.round(value + (to[i] - value) * (position - index)))})`;
}

function extent(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (value < low) low = value;
    if (value > high) high = value;
  }
  return [low, high];
}

/** Maps `low`..`high` to 0..1, by logarithms where they are far apart. `ticks` are round values. */
function makeScale([low, high], mostTicks, margin = 0) {
  const logarithmic = low > 0 && high / low > 8;
  const warp = logarithmic ? Math.log : (value) => value;
  const span = warp(high) - warp(low);
  const pad = span ? span * margin : high * 0.05 || 1;
  const share = (value) => (warp(value) - warp(low) + pad) / (span + 2 * pad);

  const round = (value) => Number(value.toPrecision(10));
  const within = (values) => values.map(round).filter((v) => share(v) >= 0 && share(v) <= 1);
  const decades = (from, steps) =>
    range(12).flatMap((power) => steps.map((s) => s * 10 ** (Math.floor(Math.log10(from)) + power)));
  const multiples = (step) => range(40).map((i) => (Math.floor((low - pad) / step) + i) * step);
  const choices = logarithmic
    ? [[1, 2, 3, 5], [1, 2, 5], [1, 3], [1]].map((steps) => within(decades(low, steps)))
    : decades((span + 2 * pad) / mostTicks, [1, 2, 5]).map((step) => within(multiples(step)));
  const ticks = choices.find((values) => values.length <= mostTicks) ?? choices.at(-1);
  return { share, ticks, logarithmic };
}

const tip = html("div", { id: "tip", role: "tooltip", hidden: "" });
document.body.append(tip);

function showTip(event, [heading, detail]) {
  tip.replaceChildren(html("b", {}, heading), detail);
  tip.hidden = false;
  const room = document.documentElement.clientWidth - 8;
  tip.style.left = "0";
  tip.style.left = `${Math.max(8, Math.min(event.clientX + 12, room - tip.offsetWidth))}px`;
  tip.style.top = `${Math.max(8, event.clientY - tip.offsetHeight - 12)}px`;
}

/** Returns a function that draws some rules in the figure, with `draw(rules, rows, width)`. */
function makeFigure(name, rules, draw) {
  const figure = byId(name);
  const frame = figure.querySelector(".drawing");
  let shown = [];

  function redraw(rows = shown) {
    shown = rows;
    const nothing = html("p", { class: "empty" }, "No rule matches.");
    frame.replaceChildren(rows.length ? draw(rules, rows, frame.clientWidth / zoom()) : nothing);
  }

  frame.addEventListener("pointerover", (event) => {
    const row = event.target.closest("[data-rule]")?.dataset.rule;
    if (row) showTip(event, rules.describe(Number(row)));
  });
  frame.addEventListener("pointerout", () => (tip.hidden = true));
  figure.querySelector("button").addEventListener("click", () => {
    if (!shown.length) return;
    const text = new XMLSerializer().serializeToString(frame.firstChild);
    download(`rules-${name}.svg`, "image/svg+xml", text);
  });
  onResize(frame, () => redraw());
  return redraw;
}
