import { compute } from "../api.js";
import { datasetLabel, datasetsFor } from "../datasets/fitting.js";
import { fill, h } from "../dom.js";
import { count } from "../format.js";
import { bars } from "../widgets/bars.js";
import { picker } from "../widgets/controls.js";
import { card } from "../widgets/sections.js";
import { deferred, empty, warnings } from "../widgets/states.js";

// Rows times parameters. An evaluation that is more work than this waits to be asked for.
const MOST_WORK_UNASKED = 1e9;

/** Measured on the model's own dataset or, if that is gone, on another that has its columns. */
export function importance(model, ownDataset, onRanked) {
  async function measure(dataset) {
    const evaluation = await compute(`v1/models/${model.id}/evaluate`, { dataset_id: dataset.id });
    onRanked(new Map(Object.entries(evaluation.importance)));
    const byTarget = model.targets.length > 1 ? model.targets : [];
    const frame = h("div");
    function draw() {
      const name = byTarget[target.selectedIndex - 1];
      const shares = Object.entries(
        name ? evaluation.importance_by_target[name] : evaluation.importance,
      );
      fill(frame, bars("Importance", shares, Math.max(...shares.map(([, share]) => share)) || 1));
    }
    const target = picker("Importance for", ["All targets", ...byTarget], draw);
    draw();
    return [
      target,
      frame,
      h("p.hint", `Measured on ${dataset.name}, ${count(evaluation.rows, "row")}.`),
      dataset !== ownDataset && warnings(evaluation.warnings),
    ];
  }

  function offer(datasets) {
    const choice = picker("Dataset", datasets.map(datasetLabel));
    const result = h("div");
    const onclick = () =>
      fill(
        result,
        deferred(() => measure(datasets[choice.selectedIndex])),
      );
    const label = choice.hidden ? `Measure on ${datasets[0].name}` : "Measure";
    return [h("div.row", choice, h("button", { type: "button", onclick }, label)), result];
  }

  const content = deferred(async () => {
    if (ownDataset) {
      const isQuick = ownDataset.rows * model.parameters.total <= MOST_WORK_UNASKED;
      return isQuick ? measure(ownDataset) : offer([ownDataset]);
    }
    const fitting = await datasetsFor(model, model.targets);
    return fitting.length
      ? offer(fitting)
      : empty("Upload a dataset with this model's inputs and target to measure it.");
  });
  return card(
    "Input importance",
    { note: "Each input's share of the error that shuffling it adds." },
    content,
  );
}
