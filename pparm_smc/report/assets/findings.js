// The itemsets and the rules: their measures, their search, and the tables and figures of them.

const SUMMARY_RULES = 3;

const found = dataOf("findings-data");
const { names, sets, counts, errors, owners, pValues, redundant, transactions } = found;

const mark = found.estimated ? "~" : "";
const asCount = (value) => mark + whole(value);
const asError = new Intl.NumberFormat("en", { minimumFractionDigits: 1 }).format;
const asPercent = (digits) => (value) => `${mark}${(100 * value).toFixed(digits)}%`;
const asDecimal = (digits) => (value) => mark + value.toFixed(digits).replace("-", "−");
// Near the least float, a p-value loses its digits and then becomes 0.
const asPValue = (p) => (p < 1e-300 ? "<1e-300" : p < 0.001 ? p.toExponential(1) : p.toPrecision(2));
const leastSupport = counts?.length ? extent(counts)[0] / transactions : 1;
const asSupport = asPercent(Math.max(2, Math.ceil(-Math.log10(100 * leastSupport)) + 1));

const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const foldedNames = names.map(folded);

/** For each term of a search, which items match it. A term in quotes must be the whole name. */
function searchTerms(text) {
  const terms = (folded(text).match(/\s*"[^"]*"|[^,]+/g) ?? []).map((term) => term.trim());
  return terms.filter(Boolean).map((term) => {
    const exact = term.match(/^"(.*)"$/)?.[1];
    return foldedNames.map((name) => name === exact || name.includes(term));
  });
}

const hasAll = (set, terms) => terms.every((matches) => sets[set].some((item) => matches[item]));

let alphabeticalRanks;

/** Each set's place in the order of names. Items are numbered in that order already. */
function alphabetical() {
  if (alphabeticalRanks) return alphabeticalRanks;
  const order = range(sets.length).sort((a, b) => {
    const differs = sets[a].findIndex((item, index) => item !== sets[b][index]);
    return differs < 0 ? sets[a].length - sets[b].length : sets[a][differs] - (sets[b][differs] ?? -1);
  });
  alphabeticalRanks = new Int32Array(sets.length);
  order.forEach((set, rank) => (alphabeticalRanks[set] = rank));
  return alphabeticalRanks;
}

function itemsColumn(title, setOfRow, currentTerms) {
  const chip = (item) => {
    const matched = currentTerms().some((matches) => matches[item]);
    const owner = owners?.[item].length && { "data-owner": owners[item].join(", ") };
    return html("bdi", { ...(matched && { class: "match" }), ...owner }, names[item]);
  };
  return {
    title,
    text: true,
    cell: (row) => sets[setOfRow[row]].map(chip),
    keys: () => setOfRow.map((set) => alphabetical()[set]),
  };
}

function numberColumn(title, values, format, more = {}) {
  return { title, cell: (row) => format(values[row]), keys: () => values, ...more };
}

/** The counts of some sets. A noisy one has its error beside it, or under it on a narrow screen. */
function countColumn(setOfRow, more = {}) {
  const column = numberColumn("Count", setOfRow.map((set) => counts[set]), asCount, more);
  if (!errors) return column;
  const error = (row) => html("span", { class: "error" }, ` ±${asError(errors[setOfRow[row]])}`);
  return {
    ...column,
    cell: (row) => [column.cell(row), error(row)],
    help: `${more.help ?? "Transactions with these items"}, ± one standard deviation`,
  };
}

const namesOf = (setOfRow) => (row) => sets[setOfRow[row]].map((item) => names[item]);

/** The fields of a saved table after its names, around some `measures`. */
function savedFields(setOfRow, measures = {}) {
  const count = (row) => counts[setOfRow[row]];
  const ownersOf = (row) => [...new Set(sets[setOfRow[row]].flatMap((item) => owners[item]))].sort();
  const { privacy } = found;
  return {
    ...(owners && { owners: ownersOf }),
    ...(counts && { count }),
    ...(errors && { error: (row) => errors[setOfRow[row]] }),
    ...(counts && { support: (row) => count(row) / transactions }),
    ...measures,
    ...(found.estimated && { estimated: () => true }),
    ...(privacy && { epsilon: () => privacy.epsilon, delta: () => privacy.delta }),
  };
}

/** Run `update` now, and whenever one of a section's filters changes. */
function onFilter(section, update) {
  byId(section).querySelector(".filters").addEventListener("input", update);
  update();
}

function showItemsets() {
  const { listed } = found;
  let terms = [];
  const lengths = listed.map((set) => sets[set].length);
  const columns = [itemsColumn("Items", listed, () => terms), numberColumn("Length", lengths, whole)];
  if (counts) {
    const support = listed.map((set) => counts[set] / transactions);
    columns.push(countColumn(listed), numberColumn("Support", support, asSupport));
  }
  const sortBy = counts ? ["Count"] : [];
  const fields = { items: namesOf(listed), ...savedFields(listed) };
  const size = listed.length;
  const filter = makeTable({ name: "itemsets", noun: "itemset", size, columns, fields, sortBy });
  onFilter("itemsets", () => {
    terms = searchTerms(byId("itemsets-search").value);
    const least = Number(byId("least-length").value);
    filter((row) => lengths[row] >= least && hasAll(listed[row], terms));
  });
}

/** What the table and the figures know of the rules. With supports hidden there are no measures. */
function describeRules() {
  const sides = (row) => [sets[found.antecedent[row]], sets[found.consequent[row]]];
  const spelled = (row) => sides(row).map((side) => side.map((i) => names[i]).join(", ")).join(" → ");
  const withOwner = (item) => names[item] + (owners?.[item].length ? ` (${owners[item].join(", ")})` : "");
  const items = { names, sides, withOwner };
  if (!counts) return { ...items, colour: () => "#2457b8", describe: (row) => [spelled(row), ""] };

  const n = transactions;
  const measure = (formula) =>
    Float64Array.from(found.whole, (set, row) =>
      formula(counts[set], counts[found.antecedent[row]], counts[found.consequent[row]]),
    );
  const support = measure((s) => s / n);
  const confidence = measure((s, a) => s / a);
  const lift = measure((s, a, c) => (s * n) / (a * c));
  const liftScale = makeScale(extent(lift), 6);
  return {
    ...items,
    support,
    confidence,
    lift,
    liftScale,
    leverage: measure((s, a, c) => (s * n - a * c) / (n * n)),
    supportRange: extent(support),
    confidenceRange: extent(confidence),
    colour: (row) => shade(liftScale.share(lift[row])),
    describe: (row) => [
      spelled(row),
      `support ${asSupport(support[row])}, confidence ${asPercent(1)(confidence[row])}, ` +
        `lift ${asDecimal(2)(lift[row])}`,
    ],
  };
}

function measureColumns(rules) {
  const shadedLift = (row) => {
    const swatch = html("span", { class: "swatch" });
    swatch.style.background = rules.colour(row);
    return [asDecimal(2)(rules.lift[row]), swatch];
  };
  const help = "Fisher's one-sided test, not corrected for the number of rules";
  return [
    countColumn(found.whole, { help: "Transactions with both sides" }),
    numberColumn("Support", rules.support, asSupport, {
      help: "The share of all transactions that have both sides",
      minor: true,
    }),
    numberColumn("Confidence", rules.confidence, asPercent(1), {
      help: "Of the transactions with the left side, the share that have the right",
    }),
    {
      title: "Lift",
      help: "Support over what independent sides would give",
      cell: shadedLift,
      keys: () => rules.lift,
    },
    numberColumn("Leverage", rules.leverage, asDecimal(4), {
      help: "Support minus what independent sides would give",
      minor: true,
    }),
    ...(pValues ? [numberColumn("P-value", pValues, asPValue, { help, ascending: true })] : []),
  ];
}

function showRules() {
  const rules = describeRules();
  const first = range(Math.min(found.whole.length, SUMMARY_RULES));
  for (const [rule, figures] of first.map(rules.describe)) {
    byId("leading").querySelector("ul").append(html("li", {}, rule, html("span", { class: "small" }, figures)));
  }
  let [either, left, right] = [[], [], []];
  const figures = [makeFigure("graph", rules, drawGraph)];
  if (counts) figures.push(makeFigure("plot", rules, drawPlot));
  const { confidence, lift, leverage } = rules;
  const measures = Object.entries({ confidence, lift, leverage, p_value: pValues })
    .filter(([, values]) => values)
    .map(([name, values]) => [name, (row) => values[row]]);
  const filter = makeTable({
    name: "rules",
    noun: "rule",
    size: found.whole.length,
    columns: [
      itemsColumn("If", found.antecedent, () => [...either, ...left]),
      itemsColumn("Then", found.consequent, () => [...either, ...right]),
      ...(counts ? measureColumns(rules) : []),
    ],
    fields: {
      antecedent: namesOf(found.antecedent),
      consequent: namesOf(found.consequent),
      ...savedFields(found.whole, Object.fromEntries(measures)),
    },
    onChange: (rows) => figures.forEach((draw) => draw(rows)),
  });

  onFilter("rules", () => {
    const text = byId("rules-search").value;
    // The arrow between the sides is the first one outside quotes.
    const sides = text.match(/^((?:"[^"]*"|[^"])*?)(?:->|→)(.*)$/);
    [either, left, right] = (sides ? ["", sides[1], sides[2]] : [text, "", ""]).map(searchTerms);
    // Shifting the exponent rounds once, so that a rule exactly at the bound passes.
    const leastConfidence = Number(`${Number(byId("least-confidence")?.value)}e-2`);
    const leastLift = Number(byId("least-lift")?.value);
    const nonRedundant = byId("non-redundant")?.checked;
    filter(
      (row) =>
        !(nonRedundant && redundant[row]) &&
        !(counts && (confidence[row] < leastConfidence || lift[row] < leastLift)) &&
        hasAll(found.whole[row], either) &&
        hasAll(found.antecedent[row], left) &&
        hasAll(found.consequent[row], right),
    );
  });
}

if (found.listed.length) showItemsets();
if (found.whole.length) showRules();
