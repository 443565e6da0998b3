import { h } from "../dom.js";

const MOST_COLUMNS_ON_A_PHONE = 3;

/**
 * Each column is `{ title, cell(item, index), kind }`. Its kind lists CSS classes, such as
 * `number`, or `minor` for a column that narrow screens leave out. `show(items)` changes only the
 * cells that differ, which keeps the scroll and the focus. It knows a row again by `keyOf(item)`.
 */
export function table(label, columns, items, keyOf = (_, at) => at) {
  const body = h("tbody");
  const titles = columns.map(({ title, kind }) => h("th", { scope: "col", class: kind }, title));
  const isWide = titles.filter((one) => !one.matches(".minor")).length > MOST_COLUMNS_ON_A_PHONE;
  const node = scroller(
    label,
    h("table", { "data-wide": isWide }, h("thead", h("tr", titles)), body),
  );
  let rows = new Map();

  function row(item, at) {
    const cells = columns.map(({ title, cell, kind }) =>
      h("td", { class: kind, "data-title": typeof title === "string" && title }, cell(item, at)),
    );
    const known = rows.get(keyOf(item, at));
    cells.forEach((cell, column) => {
      if (known && !known.cells[column].isEqualNode(cell)) known.cells[column].replaceWith(cell);
    });
    return known ?? h("tr", cells);
  }
  node.show = (some) => {
    const focused = document.activeElement;
    const next = new Map(some.map((item, at) => [keyOf(item, at), row(item, at)]));
    for (const [key, old] of rows) if (!next.has(key)) old.remove();
    [...next.values()].forEach((one, at) => {
      if (body.children[at] !== one) body.insertBefore(one, body.children[at] ?? null);
    });
    rows = next;
    if (body.contains(focused)) focused.focus({ preventScroll: true });
  };
  node.show(items);
  return node;
}

/** It takes the focus, so that the arrow keys can scroll it. */
export const scroller = (label, content) =>
  h("div.scroller", { tabindex: 0, role: "group", "aria-label": label }, content);
