// Scores a dropped file, and gives it back with the predictions beside its own columns.

import { save } from "../api.js";
import { readingOptions } from "../datasets/reading.js";
import { fill, h } from "../dom.js";
import { remembered } from "../memory.js";
import { select, tickBox } from "../widgets/controls.js";
import { linksTo } from "../widgets/faults.js";
import { dropZone, fileSender } from "../widgets/files.js";
import { card } from "../widgets/sections.js";
import { failure, showTrouble, warnings } from "../widgets/states.js";
import { intervalOf } from "./predict.js";

export const FILE_TYPES = new Map([
  ["csv", "text/csv"],
  ["xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"],
  ["parquet", "application/vnd.apache.parquet"],
]);
const FORMATS = [
  ["", "Same kind of file"],
  ["csv", "As CSV"],
  ["xlsx", "As Excel"],
  ["parquet", "As Parquet"],
];

const ANSWER_OPTIONS = { keep: "*", blank_rows: "keep", row_warnings: true };

export function fileScoring(model) {
  const format = remembered("format", select(FORMATS, { "aria-label": "Kind of scored file" }));
  const explain = remembered("explain", h("input", { type: "checkbox" }));
  const options = readingOptions("Reading options");
  const status = h("div.stack");
  const send = fileSender(status);

  async function score(file) {
    const [, stem, ending] = file.name.match(/^(.*?)(?:\.(\w+))?(?:\.gz)?$/s);
    const own = ending?.toLowerCase();
    const kind = format.value || (FILE_TYPES.has(own) ? own : "csv");
    const query = new URLSearchParams(await options.queryFor(file));
    for (const option of Object.entries(ANSWER_OPTIONS)) query.set(...option);
    if (explain.checked && !model.forecast) query.set("explain", true);
    if (!model.classes && intervalOf(model)) query.set("interval", intervalOf(model));
    const fields = linksTo(options.node);
    try {
      const path = `v1/models/${model.id}/predict?${query}`;
      const answer = await send(path, file, FILE_TYPES.get(kind));
      if (!answer) return;
      const name = `${stem}-scored.${kind}`;
      save(answer, name);
      const notices = JSON.parse(answer.getResponseHeader("Netfit-Warnings") ?? "[]");
      fill(
        status,
        h("p.notice.succeeded", { role: "status" }, `Saved as ${name}.`),
        warnings(notices, fields, "Line"),
        notices.some(({ rows }) => rows) &&
          h(
            "p.hint",
            "Lines count from the top of your file. The column row_warnings marks each doubtful row.",
          ),
      );
    } catch (error) {
      const retry = error.code !== "file_changed" && (() => score(file));
      showTrouble(status, failure(error, { about: file.name, retry, fields }));
    }
  }
  return card(
    "Score a file",
    {
      note: "It comes back row for row, with the predictions added.",
      tools: [!model.forecast && tickBox("With reasons", explain), format],
    },
    dropZone("Drop a file to score", status, score),
    status,
    options.node,
  );
}
