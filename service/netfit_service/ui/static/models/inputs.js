// The form field for one input of a model: `{ node, read }`, where `read()` gives null if empty.

import { h } from "../dom.js";
import { isMidnight, toSpread, typedNumber } from "../format.js";
import { field, select, textInput } from "../widgets/controls.js";

const withoutZeroSeconds = (text) => text.replace(/(\d\d:\d\d):00$/, "$1");

export function input(feature, value) {
  const { name, min, max, categories } = feature;
  if (categories) return categoryInput(feature, value);
  const { control, end, parse = String, unit } = kindOf(feature, value);
  control.dataset.field = name;
  const hint = [min !== null && max !== null && `${end(min)} to ${end(max)}`, unit];
  return {
    node: field(name, control, hint.filter(Boolean).join(", ")),
    read: () => (control.value.trim() === "" ? null : parse(control.value.trim())),
  };
}

/** A list of the known categories, whose last entry opens a field for any other. */
function categoryInput({ name, categories }, value) {
  const [missing, other] = [categories.length, categories.length + 1];
  const known = value === null ? missing : categories.indexOf(value);
  const control = select([...[...categories, "(missing)", "(another value)"].entries()], {
    value: known < 0 ? other : known,
    "data-field": name,
    oninput: () => (typed.hidden = control.selectedIndex !== other),
  });
  const typed = textInput({
    "aria-label": "Another value",
    value: known < 0 && value,
    hidden: known >= 0,
  });
  const node = field(name, control);
  node.append(typed);
  const read = () =>
    typed.hidden ? (categories[control.selectedIndex] ?? null) : typed.value.trim() || null;
  return { node, read };
}

function kindOf({ type, min, max }, value) {
  if (type === "numeric")
    return { control: textInput({ value }), end: toSpread(max - min), parse: typedNumber };
  if (type === "text") return { control: h("textarea", { rows: 3 }, value) };
  // A key for predictions is not told the labels of a column of identifiers.
  if (type === "categorical") return { control: textInput({ value }) };
  // With any step, the browser does not refuse a value for its seconds.
  const picker = (kind, text) =>
    h("input", { type: kind, step: "any", value: text && withoutZeroSeconds(text) });
  if (type === "time")
    return { control: picker("time", value?.slice(0, 8)), end: withoutZeroSeconds };
  const end = (iso) => iso.slice(0, 10);
  return [min, max].every(isMidnight)
    ? { control: picker("date", value && end(value)), end }
    : { control: picker("datetime-local", value?.slice(0, 19)), end, unit: "UTC" };
}
