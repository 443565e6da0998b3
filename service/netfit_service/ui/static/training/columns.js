// Editors for the fields of a job that name columns of its dataset.

import { h } from "../dom.js";
import { words } from "../format.js";
import { field, select } from "../widgets/controls.js";
import { jobField } from "./labels.js";

const SPLITS = [
  ["auto", "As suits the rows"],
  ["random", "At random"],
  ["order", "The last rows"],
  ["time", "The latest rows in time"],
  ["group", "Whole groups of rows"],
];

const choices = (some) => some.map(({ name }) => [name, name]);

/** A choice of several numeric columns. */
export function columnList({ columns }, given) {
  const offered = columns.filter(({ name, type }) => type === "numeric" || given?.includes(name));
  const control = select(choices(offered), { multiple: true, size: 4 });
  for (const option of control.options) option.selected = given?.includes(option.value);
  const read = () =>
    control.selectedIndex < 0 ? undefined : [...control.selectedOptions].map(({ value }) => value);
  return { control, read };
}

export function columnEditors({ columns }) {
  function weight(given) {
    const numeric = columns.filter(({ name, type }) => type === "numeric" || name === given);
    const column = select([["", "–"], ...choices(numeric)], { value: given });
    const hint = "The column that says how much each row counts.";
    return { node: jobField("sample_weight", column, hint), read: () => column.value || undefined };
  }

  function by(given) {
    const [givenKind, givenColumn] =
      given?.constructor === Object ? Object.entries(given)[0] : [given];
    const dated = columns.find(({ type }) => type === "datetime");
    const column = select(choices(columns), { value: givenColumn ?? dated?.name });
    const columnField = field("Split column", column, "It holds each row's time, or its group.");
    const needsColumn = () => ["time", "group"].includes(kind.value);
    const update = () => (columnField.hidden = !needsColumn());
    const kind = select(SPLITS, { value: givenKind, oninput: update });
    update();
    function read() {
      if (needsColumn()) return { [kind.value]: column.value };
      return kind.selectedIndex ? kind.value : undefined;
    }
    const hint = "By default, new subjects or the latest rows if random ones would be too easy.";
    return { node: [jobField("split.by", kind, hint), columnField], read };
  }

  /** A pair of lists for each column, and always an empty pair for the next. */
  function byColumn(path, title, unset, given, [{ additionalProperties: names }]) {
    const node = h("div.region");
    const pairs = [];
    function addPair([givenColumn, givenName] = []) {
      const column = select([["", "–"], ...choices(columns)], {
        value: givenColumn,
        "data-field": path,
        oninput: () => pairs.at(-1).column.value && addPair(),
      });
      const name = select([["", unset], ...names.enum.map((one) => [one, words(one)])], {
        value: givenName,
      });
      pairs.push({ column, name });
      const label = `${title} ${pairs.length}`;
      name.ariaLabel = `Kind of ${label.toLowerCase()}`;
      const pair = field(label, column);
      pair.append(name);
      node.append(pair);
    }
    Object.entries(given ?? {}).forEach(addPair);
    addPair();
    function read() {
      const set = pairs
        .map(({ column, name }) => [column.value, name.value])
        .filter((pair) => pair.every(Boolean));
      return set.length ? Object.fromEntries(set) : undefined;
    }
    return { node, read };
  }

  return {
    sample_weight: weight,
    "split.by": by,
    transforms: (...rest) => byColumn("transforms", "Transform", "Auto", ...rest),
    monotone: (...rest) => byColumn("monotone", "Monotone input", "–", ...rest),
  };
}
