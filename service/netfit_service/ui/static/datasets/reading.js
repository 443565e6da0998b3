// The options that say how to read a file.

import { fill, h } from "../dom.js";
import { recall, remember } from "../memory.js";
import { disclosure, field, select, textInput } from "../widgets/controls.js";
import { ask } from "../widgets/dialog.js";

const DETECTED = ["", "Detect"];

/**
 * `usual` is the query that the fields start from. Those in force are named even when shut.
 *
 * Options that suit one file can silently spoil the next. So `queryFor(file)` asks whether they
 * still apply, if another file was sent last.
 */
export function readingOptions(title, usual = "") {
  const given = new URLSearchParams(recall("reading") ?? usual);
  const named = (name) => ({ name, "data-field": name });
  const text = (name) =>
    textInput({ ...named(name), placeholder: "Detect", value: given.get(name) });
  const lines = (name) =>
    h("textarea", { ...named(name), rows: 2, spellcheck: "false" }, given.getAll(name).join("\n"));
  const choice = (name, ...choices) =>
    select([DETECTED, ...choices], { ...named(name), value: given.get(name) });
  const fields = h(
    "div.fields",
    field("Header row", choice("header", ["true", "Yes"], ["false", "No"])),
    field("Delimiter", text("delimiter")),
    field("Decimal mark", choice("decimal", [".", "Point"], [",", "Comma"])),
    field(
      "Thousands mark",
      choice("thousands", [",", "Comma"], [".", "Point"], [" ", "Space"], ["'", "Apostrophe"]),
    ),
    field("Encoding", text("encoding")),
    field("Lines before the header", text("skip_rows")),
    field("Rows to skip under the header", text("skip_after_header")),
    field("Rows to skip at the end", text("skip_footer")),
    field("Sheet", text("sheet")),
    field(
      "Labels that differ by case",
      choice("label_case", ["keep", "Keep apart"], ["merge", "Merge"]),
    ),
    field("Date format", text("date_format"), "Such as %d/%m/%Y."),
    field("Marks of missing values", lines("missing"), "One to a line, such as `-999`."),
    field(
      "Numbers such as -999",
      choice("markers", ["missing", "Missing values"], ["keep", "Keep as numbers"]),
    ),
    field("Column types", lines("type"), "One to a line, such as `zip:categorical`."),
  );
  const controls = [...fields.querySelectorAll("[name]")];
  const valuesOf = ({ value }) => value.split("\n").filter(Boolean);
  const read = () =>
    new URLSearchParams(
      controls.flatMap((control) => valuesOf(control).map((value) => [control.name, value])),
    ).toString();

  const inForce = h("span.in-force");
  function showInForce() {
    const described = (control) =>
      `${control.previousSibling.textContent}: ${control.selectedOptions?.[0].text ?? valuesOf(control).join(", ")}`;
    fill(
      inForce,
      controls
        .filter(({ value }) => value)
        .map(described)
        .join(" · "),
    );
  }
  function changed() {
    remember("reading", read());
    showInForce();
  }
  function clear() {
    for (const control of controls) control.value = "";
    remember("reading file", null);
    changed();
  }
  async function queryFor({ name, size }) {
    const identity = `${name} ${size}`;
    if (read() && (recall("reading file") ?? identity) !== identity) {
      const [question, accept] = [
        `Read ${name} with these options?`,
        h("button.primary", "Use them"),
      ];
      if (!(await ask(fields, question, h("p", inForce.textContent), accept, "Clear them")))
        clear();
    }
    remember("reading file", identity);
    return read();
  }
  fields.addEventListener("input", changed);
  showInForce();
  return { node: disclosure(title, inForce, fields), queryFor, clear };
}

/** How a stored dataset was read, in a few words for each thing that is not plain. */
export function howRead(read) {
  const lines = (count, where) =>
    count && `${count} ${count > 1 ? "lines" : "line"} skipped ${where}`;
  const delimiters = { ",": "commas", ";": "semicolons", "\t": "tabs", " ": "blanks" };
  return [
    read.format === "concat" ? "stacked from other datasets" : read.format.toUpperCase(),
    read.sheet && `sheet ${read.sheet}`,
    read.encoding?.toUpperCase(),
    read.delimiter && `split at ${delimiters[read.delimiter] ?? read.delimiter}`,
    read.decimal === "," && "decimal comma",
    read.thousands && `thousands parted by "${read.thousands}"`,
    read.header === false && "no header",
    lines(read.skip_rows, "at the top"),
    lines(read.skip_after_header, "under the header"),
    lines(read.skip_footer, "at the end"),
    read.missing?.length && `${read.missing.join(", ")} read as missing`,
    read.markers === "keep" && "markers kept as numbers",
    read.date_format && `dates as ${read.date_format}`,
    read.type?.length && `types set: ${read.type.join(", ")}`,
    read.label_case === "merge" && "labels merged by case",
  ];
}
