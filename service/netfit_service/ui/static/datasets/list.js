import { h } from "../dom.js";
import { moment, number } from "../format.js";
import { liveList } from "../widgets/list.js";
import { heading, tagBadges } from "../widgets/sections.js";
import { empty } from "../widgets/states.js";
import { uploadForm } from "./upload.js";

const COLUMNS = [
  {
    title: "Name",
    cell: ({ id, name, tags }) =>
      h("div.row", h("a", { href: `#/datasets/${id}` }, name), tagBadges(tags)),
  },
  { title: "Rows", kind: "number", cell: ({ rows }) => number(rows) },
  { title: "Columns", kind: "number", cell: ({ columns }) => number(columns.length) },
  { title: "Uploaded", kind: "number minor", cell: (dataset) => moment(dataset.created_at) },
];

export async function datasetList({ signal }) {
  const none = empty("No datasets yet. Those you upload will be listed here.");
  return [
    heading("Datasets", { facts: ["Upload a table, pick the column to predict, and train."] }),
    uploadForm(signal),
    await liveList("Datasets", COLUMNS, "v1/datasets?", { none, signal }),
  ];
}
