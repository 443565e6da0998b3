// A response curve for each input: it sweeps its training range while the others are held.

import { h } from "../dom.js";
import {
  clockTime,
  DAY,
  isMidnight,
  percent,
  secondsOfDay,
  toSpread,
  wholePercent,
} from "../format.js";
import { extent, padded } from "../plots/plot.js";
import { responseByCategory, responseCurve } from "../plots/response.js";
import { picker } from "../widgets/controls.js";
import { card } from "../widgets/sections.js";
import { deferred, empty } from "../widgets/states.js";
import { intervalOf, outputOf, predict } from "./predict.js";

const STEPS = 40;
const MOST_CATEGORIES = 50;
const CURVES_AT_ONCE = 12;
const SCALES = {
  numeric: { read: Number, write: Number },
  time: { read: secondsOfDay, write: clockTime },
  datetime: {
    // The form's times have no zone, and are in UTC.
    read: (iso) => Date.parse(/T[\d:.]+$/.test(iso) ? `${iso}Z` : iso) / 1000,
    write: (seconds) => new Date(1000 * seconds).toISOString(),
    cycles: [7 * DAY, DAY],
  },
};

/** It follows `holdAt` and `rank` from the start, and draws nothing until `build()` makes its card. */
export function responses(model, start) {
  let held = start;
  let grid;
  let features = model.features.filter(
    ({ categories, min, max }) => categories?.length || (min !== null && min < max),
  );
  const reload = () => grid?.reload();
  const { classes, targets } = model;
  const output = classes
    ? picker(
        "Class",
        classes.map((name) => `${targets[0]}: ${name}`),
        reload,
        classes.length - 1,
      )
    : picker("Target", targets, reload);
  // Of two classes the second is shown. Of more, the predicted one, until the user picks another.
  let followsPrediction = classes?.length > 2;
  output.addEventListener("change", () => (followsPrediction = false));
  const batch = picker("Inputs", batchLabels(features.length), reload);

  async function drawAll() {
    if (features.length === 0) return empty("This model does not record the ranges of its inputs.");
    const first = batch.selectedIndex * CURVES_AT_ONCE;
    const sweeps = features
      .slice(first, first + CURVES_AT_ONCE)
      .map((feature) => sweep(feature, held[model.features.indexOf(feature)]));
    const rows = sweeps.flatMap(({ feature, sent }) =>
      sent.map((value) => held.with(model.features.indexOf(feature), value)),
    );
    const all = outputOf(model, await predict(model, rows), output.selectedIndex);
    const [low, high] = rangeOf(all);
    const style = model.classes
      ? { range: [-0.03, 1.03], format: percent, yTick: wholePercent }
      : { range: [low, high], format: toSpread(high - low) };
    const draw = ({ feature, xs }) => {
      const own = Object.fromEntries(
        Object.entries(all).map(([name, values]) => [name, values?.splice(0, xs.length)]),
      );
      return (feature.categories ? responseByCategory : responseCurve)(feature, xs, own, style);
    };
    return h("div.responses", sweeps.map(draw));
  }

  const interval = !classes && intervalOf(model);
  const note = [
    `How the ${model.classes ? "probability of a class" : "prediction"} follows each input, with the others as under Try a prediction.`,
    interval && ` The band is the ${wholePercent(interval)} interval.`,
    model.has_novelty && " Orange marks rows unlike any in training.",
  ];
  return {
    build: () =>
      card("Response curves", { note, tools: [batch, output] }, (grid = deferred(drawAll))),
    holdAt(row, { predictions }) {
      if (followsPrediction) output.selectedIndex = Math.max(0, classes.indexOf(predictions[0]));
      else if (JSON.stringify(row) === JSON.stringify(held)) return;
      held = row;
      reload();
    },
    /** When not all fit at once, the most important come first. */
    rank(shares) {
      if (batch.hidden) return;
      features = features.toSorted((a, b) => shares.get(b.name) - shares.get(a.name));
      reload();
    },
  };
}

/** The bands of unfamiliar rows may run off the plot: they are wide enough to flatten all else. */
function rangeOf({ values, lower = [], upper = [], novelty }) {
  const hasFamiliar = novelty?.some((figure) => figure < 1);
  const counts = (_, at) => !hasFamiliar || novelty[at] < 1;
  return padded(extent([values, lower.filter(counts), upper.filter(counts)].flat()));
}

function batchLabels(total) {
  const label = (_, at) =>
    `Inputs ${at * CURVES_AT_ONCE + 1} to ${Math.min(total, (at + 1) * CURVES_AT_ONCE)}`;
  return Array.from({ length: Math.ceil(total / CURVES_AT_ONCE) }, label);
}

/** The values to plot, and the same as the API takes them. `held` is the value in the form. */
function sweep(feature, held) {
  if (feature.categories) {
    const xs = feature.categories.slice(0, MOST_CATEGORIES);
    return { feature, xs, sent: xs };
  }
  const { read, write, cycles = [] } = SCALES[feature.type];
  const [low, high] = [feature.min, feature.max].map(read);
  const even = (high - low) / STEPS;
  // Steps of whole weeks or days keep those cycles from showing as noise on a longer curve. They
  // pass through the held date, so that the curve has its weekday and agrees with its prediction.
  const cycle = cycles.find((length) => length <= 2 * even);
  const unit = cycle ?? smallestStep(feature);
  const step = unit ? unit * Math.max(1, Math.round(even / unit)) : even;
  const offset = cycle && held !== null ? (((read(held) - low) % step) + step) % step : 0;
  const length = 1 + (unit ? Math.floor((high - low - offset) / step) : STEPS);
  const xs = Array.from({ length }, (_, at) => low + offset + step * at);
  return { feature, xs, sent: xs.map(write) };
}

/** Training saw no value between whole numbers, or between whole days. */
function smallestStep({ type, whole, min, max }) {
  if (type === "datetime") return [min, max].every(isMidnight) ? DAY : undefined;
  return whole ? 1 : undefined;
}
