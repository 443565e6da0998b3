// How a model does for each part of a dataset, and where it is weakest.

import { compute } from "../api.js";
import { datasetLabel, datasetsFor } from "../datasets/fitting.js";
import { fill, h } from "../dom.js";
import { number, percent, roughly, words } from "../format.js";
import { action, field, select } from "../widgets/controls.js";
import { card } from "../widgets/sections.js";
import { deferred, empty } from "../widgets/states.js";
import { table } from "../widgets/table.js";

const AMOUNTS = ["rmse", "bias", "log_loss"];
const SHARES = [
  "accuracy",
  "calibration",
  "selection_rate",
  "false_positive_rate",
  "false_negative_rate",
  "coverage",
];

export function segments(model, ownDataset) {
  const content = deferred(async () => {
    const datasets = await datasetsFor(model, model.targets);
    if (datasets.length === 0) return empty("Upload a dataset with this model's columns.");
    const [columnField, result] = [h("div"), h("div.stack")];
    const source = select(
      datasets.map((one) => [one.id, datasetLabel(one)]),
      { onchange: listColumns },
    );
    let column;
    function listColumns() {
      const names = datasets[source.selectedIndex].columns.map(({ name }) => [name, name]);
      column = select([["", "The weakest of all inputs"], ...names]);
      fill(columnField, field("Segments of", column));
      fill(result);
    }
    listColumns();
    async function measure() {
      const request = { dataset_id: source.value, by: column.value ? [column.value] : null };
      const evaluation = await compute(`v1/models/${model.id}/evaluate`, request);
      const isOwn = request.dataset_id === ownDataset?.id;
      fill(
        result,
        evaluation.segments.length > 0
          ? scoresOf(evaluation.segments)
          : h("p.hint", "No segment is clearly weaker than the others."),
        isOwn && h("p.hint", "The model learned from these rows, so their scores are too good."),
      );
    }
    return [
      h("div.fields", field("Rows to score", source), columnField),
      h("div.row", action("button", "Score the segments", result, measure)),
      result,
    ];
  });
  return card("Segments", { note: "Whom the model serves well, and whom badly." }, content);
}

function scoresOf(found) {
  const rows = found.flatMap((one) =>
    Object.entries(one.metrics.per_target ?? { "": one.metrics }).map(([target, scores]) => ({
      ...one,
      target,
      scores,
    })),
  );
  const columnOf = (measure) => ({
    title: words(measure),
    kind: "number",
    cell({ scores }) {
      const [error, isShare] = [scores.standard_errors[measure], SHARES.includes(measure)];
      return [
        scores[measure] == null ? "–" : (isShare ? percent : number)(scores[measure]),
        error ? h("p.hint", `± ${(isShare ? percent : roughly)(error)}`) : null,
      ];
    },
  });
  const measures = [...AMOUNTS, ...SHARES].filter((name) =>
    rows.some(({ scores }) => scores[name] != null),
  );
  const columns = [
    { title: "Column", cell: ({ column }) => column },
    { title: "Value", cell: ({ value }) => String(value ?? "(missing)") },
    ...(rows[0].target ? [{ title: "Target", cell: ({ target }) => target }] : []),
    { title: "Rows", kind: "number", cell: (one) => number(one.rows) },
    ...measures.map(columnOf),
  ];
  return table("Scores by segment", columns, rows);
}
