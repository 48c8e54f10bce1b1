// A table that sorts and filters any number of rows, and shows one page of them.

const PAGE_ROWS = 15;

/**
 * Rows are numbers. Each column has a `title`, `cell(row)`, and `keys()`, which gives a number for
 * each row to sort by. `onChange` gets the rows that pass the filter, in order, and `fields` says
 * how those are saved as CSV.
 */
function makeTable({ name, noun, size, columns, fields, sortBy = [], onChange = () => {} }) {
  const table = byId(`${name}-table`);
  const pager = byId(`${name}-pager`);
  const [previous, next] = pager.querySelectorAll("button");
  const unsort = byId(`${name}-unsort`);
  let order = [];
  let passes = () => true;
  let rows = [];
  let page = 0;

  const classOf = (column) => `${column.text ? "" : "number"} ${column.minor ? "minor" : ""}`;
  const heads = columns.map((column) => {
    const button = html("button", { type: "button", title: column.help ?? "" }, column.title);
    button.addEventListener("click", () => {
      sort(column);
      unsort.hidden = false;
      refresh();
    });
    return html("th", { scope: "col", class: classOf(column) }, button);
  });
  table.tHead.append(html("tr", {}, heads));

  // The sort is stable, so ties keep the order of the column that was sorted before.
  function sort(column) {
    const head = heads[columns.indexOf(column)];
    const before = head.getAttribute("aria-sort");
    const ascending = before ? before === "descending" : Boolean(column.text || column.ascending);
    for (const other of heads) other.removeAttribute("aria-sort");
    head.setAttribute("aria-sort", ascending ? "ascending" : "descending");
    const keys = column.keys();
    order.sort(ascending ? (a, b) => keys[a] - keys[b] : (a, b) => keys[b] - keys[a]);
  }

  function restoreOrder() {
    order = range(size);
    for (const head of heads) head.removeAttribute("aria-sort");
    for (const title of sortBy) sort(columns.find((column) => column.title === title));
  }

  function refresh() {
    rows = order.filter(passes);
    show(0);
    onChange(rows);
  }

  function show(wanted) {
    const last = Math.max(0, Math.ceil(rows.length / PAGE_ROWS) - 1);
    page = Math.max(0, Math.min(wanted, last));
    const first = page * PAGE_ROWS;
    const shown = rows.slice(first, first + PAGE_ROWS);
    const cells = (row) => columns.map((c) => html("td", { class: classOf(c) }, c.cell(row)));
    table.tBodies[0].replaceChildren(...shown.map((row) => html("tr", {}, cells(row))));
    const span = `${whole(first + 1)}–${whole(first + shown.length)}`;
    pager.querySelector("output").textContent = rows.length
      ? `${span} of ${plural(rows.length, rows.length < size ? `matching ${noun}` : noun)}`
      : `No ${noun} matches.`;
    // A disabled button would drop the keyboard's focus.
    previous.setAttribute("aria-disabled", page === 0);
    next.setAttribute("aria-disabled", page === last);
  }

  previous.addEventListener("click", () => show(page - 1));
  next.addEventListener("click", () => show(page + 1));
  const save = byId(`${name}-export`);
  save.addEventListener("click", () => saveCsv(name, fields, rows));
  unsort.addEventListener("click", () => {
    restoreOrder();
    refresh();
    save.focus();
    unsort.hidden = true;
  });
  restoreOrder();

  return function filter(test) {
    passes = test;
    refresh();
  };
}
