// The first rules as a graph: items on the left, through a dot for each rule, to items on the right.

const GRAPH_RULES = 12;
const GRAPH_ITEMS = 18;
const GRAPH_WIDTH = 720;
const GRAPH_TEXT = 13;
const GRAPH_LINE = 14;

function drawGraph(rules, rows, available) {
  const width = Math.min(available, GRAPH_WIDTH);
  const nodes = leadingRules(rules, rows);
  const sides = [0, 1].map((side) => [...new Set(nodes.flatMap((node) => node.sides[side]))]);
  untangle(nodes, sides);

  const shown = [...new Set(sides.flat())].map((item) => rules.names[item]);
  const labels = distinctLabels(shown, (name) => twoLines(name, 0.35 * width, GRAPH_TEXT));
  const linesOf = (item) => labels.get(rules.names[item]);
  const room = sides.map((items) => {
    const widths = items.flatMap(linesOf).map((line) => textWidth(line, GRAPH_TEXT));
    return Math.max(...widths, 36) + 2;
  });

  const longest = Math.max(nodes.length, ...sides.map((items) => items.length));
  const pitch = GRAPH_LINE * Math.max(...sides.flat().map((item) => linesOf(item).length)) + 6;
  const top = 26;
  const height = top + Math.max(pitch * longest, Math.min(46 * longest, 340));
  const y = (list, entry) => top + ((list.indexOf(entry) + 0.5) / list.length) * (height - top);
  const edge = [room[0] + 10, width - room[1] - 10];
  const middle = (edge[0] + edge[1]) / 2;
  const commonest = rules.support && Math.max(...nodes.map(({ row }) => rules.support[row]));

  const groups = nodes.map((node) => {
    const colour = rules.colour(node.row);
    const centre = y(nodes, node);
    const curve = (side, item) => {
      const [endX, endY] = [edge[side] - 8 * side, y(sides[side], item)];
      const bend = (middle + endX) / 2;
      const d = `M${middle} ${centre}C${bend} ${centre} ${bend} ${endY} ${endX} ${endY}`;
      return svg("path", { d, fill: "none", stroke: colour, "stroke-width": 1.6, opacity: 0.7 });
    };
    const r = commonest ? Math.max(3.5, 9.5 * Math.sqrt(rules.support[node.row] / commonest)) : 7;
    return svg(
      "g",
      { class: "rule", "data-rule": node.row },
      node.sides.map((items, side) => items.map((item) => curve(side, item))),
      svg("circle", { cx: middle, cy: centre, r, fill: colour, stroke: "white" }),
    );
  });

  function lightsUp(element, test) {
    const light = (on) => groups.forEach((g, i) => g.classList.toggle("lit", on && test(nodes[i])));
    element.addEventListener("pointerenter", () => light(true));
    element.addEventListener("pointerleave", () => light(false));
    return element;
  }
  groups.forEach((group, index) => lightsUp(group, (node) => node === nodes[index]));

  function itemNode(side, item) {
    const [x, level, lines] = [edge[side], y(sides[side], item), linesOf(item)];
    const text = lines.map((line, index) => {
      const lineY = level + GRAPH_LINE * (index - (lines.length - 1) / 2);
      return side ? label(x + 8, lineY, line, "start") : label(x - 8, lineY, line, "end");
    });
    const end = side
      ? arrowHead(x, level, 1, { fill: MUTED })
      : svg("circle", { cx: x, cy: level, r: 3, fill: MUTED });
    const element = svg("g", { class: "item" }, svg("title", {}, rules.withOwner(item)), end, text);
    return lightsUp(element, (node) => node.sides[side].includes(item));
  }

  const heading = { fill: MUTED, "font-size": 12, "font-weight": 600 };
  const description = `Graph of ${plural(nodes.length, "rule")}, which the table also lists`;
  return drawing(
    width,
    height,
    { role: "img", "aria-label": description, "font-size": GRAPH_TEXT, fill: INK },
    label(edge[0] - 8, 9, "If", "end", heading),
    label(middle, 9, "Rule", "middle", heading),
    label(edge[1] + 8, 9, "Then", "start", heading),
    groups,
    sides.map((items, side) => items.map((item) => itemNode(side, item))),
  );
}

/** As many of the first rules as leave room for their items. */
function leadingRules(rules, rows) {
  const nodes = [];
  const items = [new Set(), new Set()];
  for (const row of rows.slice(0, GRAPH_RULES)) {
    const sides = rules.sides(row);
    sides.forEach((side, index) => side.forEach((item) => items[index].add(item)));
    if (nodes.length && items.some((side) => side.size > GRAPH_ITEMS)) break;
    nodes.push({ row, sides });
  }
  return nodes;
}

/** Fewer crossings: move each rule and item to the mean height of its neighbours, a few times. */
function untangle(nodes, sides) {
  const place = (list, entry) => (list.indexOf(entry) + 0.5) / list.length;
  function reorder(list, neighbours) {
    const mean = (values) => values.reduce((a, b) => a + b) / values.length;
    const heights = new Map(list.map((entry) => [entry, mean(neighbours(entry))]));
    list.sort((a, b) => heights.get(a) - heights.get(b));
  }
  for (const side of [1, 0, 1, 0, 1, 0, 1]) {
    reorder(nodes, (node) => node.sides[side].map((item) => place(sides[side], item)));
    sides.forEach((items, index) => {
      const users = (item) => nodes.filter((node) => node.sides[index].includes(item));
      reorder(items, (item) => users(item).map((node) => place(nodes, node)));
    });
  }
}
