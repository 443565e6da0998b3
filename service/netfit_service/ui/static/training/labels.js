// The labels of a job's fields. The form and the advice that links to it both take them from here.

import { words } from "../format.js";
import { field } from "../widgets/controls.js";

const LABELS = new Map(
  Object.entries({
    target: "Column to predict",
    features: "the ticked columns",
    exclude: "the unticked columns",
    categorical: "Treat as labels",
    "split.by": "Hold out",
    decision: "Decide by",
    "decision.positive": "Positive class",
    "decision.costs.false_positive": "Cost of a false alarm",
    "decision.costs.false_negative": "Cost of a miss",
    "decision.recall": "Least recall",
    "decision.precision": "Least precision",
    "decision.threshold": "Least probability",
    "forecast.horizon": "Steps ahead",
    "forecast.known": "Known ahead",
    "forecast.combine": "Several rows in one step",
    "forecast.gaps": "A step without a row is",
  }),
);

export const labelOf = (path) => LABELS.get(path) ?? words(path.split(".").at(-1));

export function jobField(path, control, hint) {
  control.dataset.field = path;
  return field(labelOf(path), control, hint);
}
