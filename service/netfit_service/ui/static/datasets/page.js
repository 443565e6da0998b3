import { get, url } from "../api.js";
import { h } from "../dom.js";
import { count, number, toSpread, withoutMidnight } from "../format.js";
import { trainingForm } from "../training/form.js";
import { labelOf } from "../training/labels.js";
import { linksTo } from "../widgets/faults.js";
import { card, deleteButton, heading, labelButton, tagBadges } from "../widgets/sections.js";
import { deferred, warnings } from "../widgets/states.js";
import { table } from "../widgets/table.js";
import { howRead } from "./reading.js";
import { readAgain } from "./upload.js";

const PREVIEW = { rows: 8, columns: 50 };

export async function datasetPage({ id, query, signal }) {
  const dataset = await get(url`v1/datasets/${id}`);
  const fields = linksTo(document.querySelector("main"));
  const training = await trainingForm(dataset, query, fields, signal);
  const reading = readAgain(dataset, signal);
  const trouble = h("div");
  const consequence = "Its rows are removed for good. Models that were trained on it keep working.";
  const isWide = dataset.columns.length > PREVIEW.columns;
  return [
    heading(dataset.name, {
      beside: tagBadges(dataset.tags),
      facts: [
        count(dataset.rows, "row"),
        count(dataset.columns.length, "column"),
        ...howRead(dataset.read_as),
      ],
      actions: [
        labelButton("datasets", dataset, trouble),
        deleteButton("datasets", dataset.id, { name: dataset.name, consequence, trouble }),
      ],
    }),
    trouble,
    warnings(dataset.warnings, reading && linksTo(reading)),
    card("Train a model", {}, training.node),
    card(
      "Columns",
      {
        note: ["The model learns from ", term("features"), ", and ignores ", term("exclude"), "."],
      },
      columnTable(dataset, training.inputBox),
      reading,
    ),
    card(
      "First rows",
      { note: isWide && `Of the first ${PREVIEW.columns} columns.` },
      deferred(() => preview(dataset)),
    ),
  ];
}

/** Advice that names this field of a job leads here. */
const term = (path) => h("span", { "data-field": path, tabindex: -1 }, labelOf(path));

function columnTable(dataset, inputBox) {
  const tally = (title, key, kind) => ({ title, kind, cell: (column) => number(column[key]) });
  const figure = (title, key) => ({
    title,
    kind: "number minor",
    cell: ({ [key]: value, min, max }) =>
      typeof value === "string" ? withoutMidnight(value) : toSpread(max - min)(value),
  });
  const columns = [
    { title: "Column", cell: ({ name }) => h("label.check", inputBox(name), name) },
    { title: "Type", cell: ({ type }) => h("span.badge", type) },
    tally("Missing", "missing", "number"),
    tally("Distinct", "distinct", "number minor"),
    figure("Minimum", "min"),
    figure("Mean", "mean"),
    figure("Maximum", "max"),
  ];
  return h("div.tall", table("Columns", columns, dataset.columns));
}

async function preview(dataset) {
  const { items, lines } = await get(`v1/datasets/${dataset.id}/rows?limit=${PREVIEW.rows}`);
  const columns = dataset.columns.slice(0, PREVIEW.columns).map(({ name, type }) => ({
    title: name,
    kind: type === "numeric" ? "number" : "text",
    cell: (row) => (row[name] === null ? h("span.muted", "–") : String(row[name])),
  }));
  const line = { title: "Line", kind: "muted", cell: (_, at) => lines[at] };
  return h("div.tall", table("First rows", [line, ...columns], items));
}
