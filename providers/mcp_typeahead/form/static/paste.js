"use strict";

const CELL = /"((?:[^"]|"")*)"(?=[\t\n]|$)|[^\t\n]+/g;
const HTML_OF_CELLS = /<td\b|data-sheets-/i; // Google Sheets writes a single cell as a span

/** The cells that were copied from a spreadsheet, or the lines of a text. Null for any other text. */
function pastedCells(clipboard, separator) {
  const text = clipboard.getData("text/plain").replace(/\r\n?/g, "\n");
  if (!/[\t\n]/.test(text) && !HTML_OF_CELLS.test(clipboard.getData("text/html"))) return null;
  // A cell is quoted only where it has to be. Other quotes belong to it, as in the title "40".
  const needsQuotes = (inner) => /["\t\n]/.test(inner) || (separator && inner.includes(separator));
  const cells = [...text.matchAll(CELL)].map(([whole, inner = ""]) => (
    needsQuotes(inner) ? inner.replaceAll('""', '"') : whole
  ));
  return cells.map((cell) => cell.trim()).filter(Boolean);
}

/** What a paste adds to a field of several values, or null if it is text to go on typing in. */
function pastedChoices(clipboard, separator) {
  const cells = pastedCells(clipboard, separator);
  if (!cells) return null;
  // As in source code: quoted items with separators between them, over several lines.
  if (cells[0]?.startsWith('"') && cells[0].endsWith(`"${separator}`)) {
    return [{ value: clipboard.getData("text/plain").trim(), is_list: true }];
  }
  return cells.map((value) => ({ value }));
}
