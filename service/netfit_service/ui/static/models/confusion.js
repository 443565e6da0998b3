import { fill, h } from "../dom.js";
import { number, words } from "../format.js";
import { picker } from "../widgets/controls.js";
import { card } from "../widgets/sections.js";
import { scroller, table } from "../widgets/table.js";
import { partsOf } from "./scores.js";

const MOST_CLASSES = 40;
const LONGEST_COLUMN_NAME = 14;
const MISTAKES_LISTED = 20;

export function confusion({ classes, metrics }) {
  const names = classes.map(String);
  const parts = partsOf(metrics);
  const isSmall = names.length <= MOST_CLASSES;
  const frame = h("div.tall");
  const draw = () =>
    fill(
      frame,
      (isSmall ? matrix : commonestMistakes)(names, metrics[parts[part.selectedIndex]].confusion),
    );
  const part = picker(
    "Rows",
    parts.map((name) => `${words(name)} rows`),
    draw,
  );
  draw();
  const note = isSmall ? "Actual classes down, predicted across." : "The commonest mistakes.";
  return card("Confusion matrix", { note, tools: part }, frame);
}

function matrix(names, counts) {
  const style = { width: `${100 / names.length}%` };
  // Long names are whole at the start of their rows, and the columns go by number.
  const isNumbered = names.some((name) => name.length > LONGEST_COLUMN_NAME);
  const across = (name, at) =>
    h("th", { scope: "col", title: name, style }, isNumbered ? at + 1 : name);
  const down = (at) => h("th.named", { scope: "row" }, isNumbered && `${at + 1}. `, names[at]);
  function row(cells, actual) {
    const total = cells.reduce((a, b) => a + b) || 1;
    const cell = (rows, predicted) => {
      const hue = predicted === actual ? "series-1" : "series-2";
      const background = `color-mix(in srgb, var(--${hue}) ${rows && 10 + (40 * rows) / total}%, var(--sunken))`;
      return h("td", { class: rows ? null : "muted", style: { background } }, number(rows));
    };
    return h("tr", down(actual), cells.map(cell));
  }
  const head = h("thead", h("tr", h("td"), names.map(across)));
  return scroller(
    "Counts of rows",
    h("table.matrix", { "data-dense": names.length > 5 }, head, h("tbody", counts.map(row))),
  );
}

function commonestMistakes(names, counts) {
  const mistakes = counts.flatMap((cells, actual) =>
    cells.flatMap((rows, predicted) =>
      rows && actual !== predicted ? { actual, predicted, rows } : [],
    ),
  );
  const columns = [
    { title: "Actual", cell: ({ actual }) => names[actual] },
    { title: "Predicted", cell: ({ predicted }) => names[predicted] },
    { title: "Rows", kind: "number", cell: ({ rows }) => number(rows) },
  ];
  return table(
    "Mistakes",
    columns,
    mistakes.sort((a, b) => b.rows - a.rows).slice(0, MISTAKES_LISTED),
  );
}
