// Editors for the fields of a job that name columns of its dataset.

import { h } from "../dom.js";
import { words } from "../format.js";
import { field, select } from "../widgets/controls.js";

const SPLITS = [
  ["random", "At random"],
  ["order", "The last rows"],
  ["time", "The latest rows in time"],
  ["group", "Whole groups of rows"],
];

export function columnEditors({ columns }) {
  const choices = (some) => some.map(({ name }) => [name, name]);

  function by() {
    const dated = columns.find(({ type }) => type === "datetime");
    const column = select(choices(columns), { value: dated?.name });
    const columnField = field("Split column", column, "It holds each row's time, or its group.");
    const needsColumn = () => ["time", "group"].includes(kind.value);
    const update = () => (columnField.hidden = !needsColumn());
    const kind = select(SPLITS, { onchange: update });
    update();
    function read() {
      if (needsColumn()) return { [kind.value]: column.value };
      return kind.selectedIndex ? kind.value : undefined;
    }
    const hint = "To predict the future, hold out the latest rows.";
    return { node: [field("Hold out", kind, hint), columnField], read };
  }

  /** A pair of lists for each column, and always an empty pair for the next. */
  function transforms([{ additionalProperties: names }]) {
    const node = h("div.region");
    const pairs = [];
    function addPair() {
      const column = select([["", "–"], ...choices(columns)], {
        onchange: () => pairs.at(-1).column.value && addPair(),
      });
      const name = select([["", "Auto"], ...names.enum.map((one) => [one, words(one)])]);
      pairs.push({ column, name });
      const label = `Transform ${pairs.length}`;
      name.ariaLabel = `Kind of ${label.toLowerCase()}`;
      const pair = field(label, column);
      pair.append(name);
      node.append(pair);
    }
    addPair();
    function read() {
      const given = pairs
        .map(({ column, name }) => [column.value, name.value])
        .filter((pair) => pair.every(Boolean));
      return given.length ? Object.fromEntries(given) : undefined;
    }
    return { node, read };
  }

  return { by, transforms };
}
