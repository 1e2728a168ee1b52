"use strict";

/** A form's outcome: messages, a URI, or a query's rows. */
function resultElements(parts) {
  return parts.map(({ role, text, table }) => element(
    "div", {},
    parts.length > 1 && role && element("p", { class: "role" }, role),
    table ? tableElement(text, table) : textElement(text),
  ));
}

function textElement(text) {
  return element("p", { class: "part", dir: "auto", ...(text.length > 400 && { tabindex: 0 }) }, text);
}

function tableElement(count, [columns, ...rows]) {
  const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, { dir: "auto" }, cell)));
  return element("div", { class: "part", tabindex: 0 }, element(
    "table", {},
    element("caption", {}, count),
    element("thead", {}, row("th", columns)),
    element("tbody", {}, ...rows.map((cells) => row("td", cells))),
  ));
}
