// Whether a classifier's probabilities come true as often as they say, on held-out rows.

import { h } from "../dom.js";
import { count } from "../format.js";
import { reliability } from "../plots/reliability.js";
import { picker } from "../widgets/controls.js";
import { card } from "../widgets/sections.js";
import { deferred, empty } from "../widgets/states.js";
import { heldOutRows, withoutDataset } from "./predictions.js";

const TITLE = "Calibration";
const BINS = 10;
// The standard normal quantile of a 90% range.
const Z = 1.645;

export function calibration({ classes }, job, dataset) {
  if (!dataset) return card(TITLE, {}, withoutDataset());
  let found;
  const names = classes.map(String);
  const shown = picker(
    "Calibration of",
    [...names.map((name) => `Class ${name}`), "The predicted class"],
    () => drawing.reload(),
    names.length === 2 ? 1 : names.length,
  );
  const drawing = deferred(async () => {
    found ??= await heldOutRows(job);
    const claims = found.rows.map(({ actual, predicted, probabilities }) => {
      const name = names[shown.selectedIndex] ?? String(predicted);
      return { probability: probabilities[names.indexOf(name)], isTrue: String(actual) === name };
    });
    if (claims.length === 0) return empty("This job has no predictions for held-out rows.");
    return [
      reliability(binned(claims)),
      h("p.hint", `From ${count(claims.length, "held-out row")}. The band is a 90% range.`),
      found.note,
    ];
  });
  const note = "On the line, a probability comes true as often as it says.";
  return card(TITLE, { note, tools: shown }, drawing);
}

/** The range is Wilson's, which stays wide where a bin has few rows. */
function binned(claims) {
  const binOf = ({ probability }) => Math.min(BINS - 1, Math.floor(BINS * probability));
  const bins = [...Map.groupBy(claims, binOf).values()].map((some) => {
    const rows = some.length;
    const mean = (key) => some.reduce((sum, claim) => sum + claim[key], 0) / rows;
    const share = mean("isTrue");
    const [middle, weight] = [share + Z ** 2 / (2 * rows), 1 + Z ** 2 / rows];
    const reach = Z * Math.sqrt((share * (1 - share)) / rows + (Z / (2 * rows)) ** 2);
    const [lower, upper] = [(middle - reach) / weight, (middle + reach) / weight];
    return { probability: mean("probability"), share, lower, upper };
  });
  return bins.sort((a, b) => a.probability - b.probability);
}
