// Rows as CSV, spelled and made safe for a spreadsheet as `-o FILE.csv` does it (util/text.py).

const FORMULA_START = /^(?=[\t\r])|(?:^|(?<=[;\t\r\n]))(?=[ "]*[-=+@])/g;
const BREAKS_A_LIST = /[,"\r\n]|->/;

const quoted = (text) => `"${text.replaceAll('"', '""')}"`;

/** A cell is a number, a truth value, or a list of users' names. */
function csvCell(value) {
  if (!Array.isArray(value)) return String(value);
  const safe = value.map((name) => name.replace(FORMULA_START, "'"));
  return quoted(safe.map((name) => (BREAKS_A_LIST.test(name) ? quoted(name) : name)).join(", "));
}

/** `fields` maps each heading to a function from a row to its cell. */
function saveCsv(name, fields, rows) {
  const cells = Object.values(fields);
  const lines = rows.map((row) => cells.map((cell) => csvCell(cell(row))).join(","));
  const text = [Object.keys(fields).join(","), ...lines, ""].join("\n");
  // Without the mark, Excel reads UTF-8 in a local code page.
  download(`${name}.csv`, "text/csv", (/[^\0-\x7f]/.test(text) ? "\ufeff" : "") + text);
}
