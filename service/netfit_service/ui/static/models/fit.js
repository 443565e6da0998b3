import { scatter } from "../plots/scatter.js";
import { picker } from "../widgets/controls.js";
import { card } from "../widgets/sections.js";
import { deferred } from "../widgets/states.js";
import { firstPredictions, withoutDataset } from "./predictions.js";

const TITLE = "Predicted against actual";

export function predictedAgainstActual(model, job, dataset) {
  if (!dataset) return card(TITLE, {}, withoutDataset());
  let found;
  const target = picker("Target", model.targets, () => drawing.reload());
  const drawing = deferred(async () => {
    found ??= await firstPredictions(job, ["train", "validation", "test"]);
    const pick = (value) => (model.as_list ? value?.[target.selectedIndex] : value);
    const points = found.rows
      .map(({ part, actual, predicted }) => ({
        part,
        actual: pick(actual),
        predicted: pick(predicted),
      }))
      .filter(({ actual, predicted }) => actual != null && predicted != null);
    return [scatter(model.targets[target.selectedIndex], points), found.note];
  });
  return card(TITLE, { note: "A perfect prediction lies on the line.", tools: target }, drawing);
}
