// The way from suggested runs to the next version: a file goes out, and comes back with results.

import { downloadAnswer, json, post, remove } from "../api.js";
import { h } from "../dom.js";
import { submitJob } from "../training/form.js";
import { action } from "../widgets/controls.js";
import { dropZone, fileSender } from "../widgets/files.js";
import { failure, showTrouble } from "../widgets/states.js";
import { FILE_TYPES } from "./scoring.js";

/** Buttons that save the answer to a design request as a table with empty targets. */
export function runDownloads(model, path, request) {
  const trouble = h("div");
  const save = (kind) => () =>
    downloadAnswer(path, request, FILE_TYPES.get(kind), `${model.name}-runs.${kind}`);
  const buttons = [
    action("button.small", "Download as CSV", trouble, save("csv")),
    action("button.small", "Download as Excel", trouble, save("xlsx")),
  ];
  return [h("div.row", buttons), trouble];
}

/** Adds a dropped file's rows to the model's dataset, and trains on them as its job did. */
export function addResults(model, job, dataset, signal) {
  const status = h("div.stack");
  const send = fileSender(status, async (answer) =>
    remove(`v1/datasets/${(await json(answer)).id}`),
  );
  async function add(file) {
    try {
      const answer = await send("v1/datasets", file);
      if (!answer) return;
      const added = await json(answer);
      const stacked = await post("v1/datasets/concat", {
        dataset_ids: [dataset.id, added.id],
      }).finally(() => remove(`v1/datasets/${added.id}`));
      await submitJob({ ...job.request, dataset_id: stacked.id, name: model.name }, signal);
    } catch (error) {
      showTrouble(status, failure(error, { about: file.name }));
    }
  }
  return [
    dropZone("Drop the results to train the next version", status, add),
    h(
      "p.hint",
      "Leave the targets of a run that failed empty, and delete runs that you did not make.",
    ),
    status,
  ];
}
