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
        { stroke: colour("series-1"), width: 2, pxAlign: false, points: { show: false } },
        ...bounds.map(edge),
      ],
      bands: answer.lower ? [{ series: [2, 3], fill: colour("series-1", "28") }] : [],
      hooks: { setCursor: [read], drawAxes: [(chart) => shadeUnfamiliar(chart, answer.novelty)] },
    },
    [xs, answer.values, ...bounds],
  );
  return titled(feature, readout, curve);
}

function shadeUnfamiliar(chart, novelty = []) {
  const { ctx, bbox, data } = chart;
  const xs = data[0].map((x) => chart.valToPos(x, "x", true));
  const between = (at, other) => Math.round((xs[at] + (xs[other] ?? xs[at])) / 2);
  ctx.save();
  ctx.fillStyle = colour("series-2", "22")();
  novelty.forEach((figure, at) => {
    const [left, right] = [between(at, at - 1), between(at, at + 1)];
    if (figure >= 1) ctx.fillRect(left, bbox.top, right - left, bbox.height);
  });
  ctx.restore();
}

export function responseByCategory(feature, categories, answer, { range: [low, high], format }) {
  const place = (value) => 100 * Math.min(1, Math.max(0, (value - low) / (high - low)));
  const drawing = (at) =>
    h(
      "span.track.open",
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
