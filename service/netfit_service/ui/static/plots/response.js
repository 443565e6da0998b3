// How a prediction follows one input. `answer` is `{ values, lower, upper, novelty }`, of which
// all but the values are optional.

import { fill, h } from "../dom.js";
import { clockTime, tick, toSpread } from "../format.js";
import { barList } from "../widgets/bars.js";
import { colour, edge, plot, uPlot } from "./plot.js";

const day = (seconds) => new Date(1000 * seconds).toISOString().slice(0, 16).replace("T", " ");
const clock = (seconds) => clockTime(seconds).slice(0, 5);
const CLOCK_STEPS = [1, 5, 15, 30, 60, 120, 180, 360, 720].map((minutes) => 60 * minutes);
const KINDS = {
  numeric: { axis: {} },
  datetime: { shown: day, axis: { values: undefined, size: 44 } },
  time: { shown: clock, axis: { incrs: CLOCK_STEPS, values: (_, splits) => splits.map(clock) } },
};

export function responseCurve(feature, xs, answer, { range, format, yTick = tick }) {
  const { shown = toSpread(xs.at(-1) - xs[0]), axis } = KINDS[feature.type];
  const bounds = answer.lower ? [answer.upper, answer.lower] : [];
  const readout = h("span.muted");
  const read = ({ cursor: { idx: at } }) =>
    fill(readout, at != null && `${shown(xs[at])} → ${format(answer.values[at])}`);
  const curve = plot(
    `Response to ${feature.name}`,
    {
      height: 170,
      scales: { x: { time: feature.type === "datetime" }, y: { range } },
      tzDate: (seconds) => uPlot.tzDate(new Date(1000 * seconds), "Etc/UTC"),
      x: axis,
      y: { values: (_, splits) => splits.map(yTick) },
      legend: { show: false },
      series: [
        {},
        {
          stroke: byNovelty(answer.novelty, ""),
          width: 2,
          pxAlign: false,
          points: { show: false },
        },
        ...bounds.map(edge),
      ],
      bands: answer.lower ? [{ series: [2, 3], fill: byNovelty(answer.novelty, "28") }] : [],
      hooks: { setCursor: [read] },
    },
    [xs, answer.values, ...bounds],
  );
  return titled(feature, readout, curve);
}

/** A paint that is orange over the unfamiliar stretches of a curve, and blue elsewhere. */
const byNovelty = (novelty, opacity) => (chart) => {
  const paintOf = (figure) => colour(figure >= 1 ? "series-2" : "series-1", opacity)();
  const [xs] = chart.data;
  if (!novelty || xs.length < 2 || chart.scales.x.min == null) return paintOf(novelty?.[0]);
  const [left, right] = [xs[0], xs.at(-1)].map((x) => chart.valToPos(x, "x", true));
  const paint = chart.ctx.createLinearGradient(left, 0, right, 0);
  novelty.forEach((figure, at) => {
    for (const edge of [at - 0.5, at + 0.5])
      paint.addColorStop(Math.min(1, Math.max(0, edge / (xs.length - 1))), paintOf(figure));
  });
  return paint;
};

export function responseByCategory(feature, categories, answer, { range: [low, high], format }) {
  const place = (value) => 100 * Math.min(1, Math.max(0, (value - low) / (high - low)));
  const drawing = (at) =>
    h(
      answer.novelty?.[at] >= 1 ? "span.track.open.unfamiliar" : "span.track.open",
      answer.lower &&
        h("span.span", {
          style: {
            left: `${place(answer.lower[at])}%`,
            right: `${100 - place(answer.upper[at])}%`,
          },
        }),
      h("span.dot", { style: { left: `${place(answer.values[at])}%` } }),
    );
  const rows = categories.map((name, at) => [name, drawing(at), format(answer.values[at])]);
  const total = feature.categories.length;
  const note = total > categories.length && h("span.muted", `${categories.length} of ${total}`);
  return titled(feature, note, barList(`Response to ${feature.name}`, rows));
}

const titled = (feature, note, drawing) =>
  h("div.response", h("div.row.apart", h("h3", feature.name), note), drawing);
