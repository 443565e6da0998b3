// Learning curves on a logarithmic scale. The logarithms are taken here, since uPlot's own
// scale cannot divide the smallest costs that an exact fit reaches.

import { number } from "../format.js";
import { colour, padded, plot, uPlot } from "./plot.js";

const WHOLE_STEPS = [0, 1, 2, 3, 4, 5, 6, 7, 8].flatMap((power) =>
  [1, 2, 5].map((n) => n * 10 ** power),
);
const FEW_POINTS = 40;

/**
 * Each of `lines` is `{ label, measure }`, where `measure` names a field of a history's points, as
 * does `along`, and `at` may number its colour. `show(histories, points)` takes for each line a
 * history, and the point of it that the legend gives while the cursor is elsewhere.
 */
export function curves(lines, { along, xLabel, yLabel, height }) {
  let resting = [];
  const atCursorOr = (format, atRest) => (_chart, value, _index, cursor) =>
    cursor == null ? number(atRest()) : format(value);
  const sharedPlace = () =>
    resting.every((point) => point?.[along] === resting[0]?.[along]) ? resting[0]?.[along] : null;
  const valued = (line, index) => ({
    ...series(line, index),
    value: atCursorOr(power, () => resting[index]?.[line.measure]),
  });
  const node = plot(
    `${yLabel} by ${xLabel.toLowerCase()}`,
    {
      height,
      scales: {
        x: { time: false, range: ({ data }) => [0, data[0].at(-1) || 1] },
        y: { range: (_, low, high) => padded([low ?? 0, high ?? 0]) },
      },
      x: { label: xLabel, ...(along === "iteration" && { incrs: WHOLE_STEPS }) },
      y: { label: yLabel, splits: roundPowers, values: (_, splits) => splits.map(power) },
      series: [{ label: xLabel, value: atCursorOr(number, sharedPlace) }, ...lines.map(valued)],
    },
    [[], ...lines.map(() => [])],
  );
  node.show = (histories, points) => {
    resting = points;
    node.setData(uPlot.join(lines.map(({ measure }, at) => track(histories[at], along, measure))));
  };
  return node;
}

function series({ label, at }, index) {
  const stroke = colour(`series-${(at ?? index) + 1}`);
  const isSparse = (chart, index) => chart.data[index].filter(Number.isFinite).length <= FEW_POINTS;
  return {
    label,
    stroke,
    width: 2,
    pxAlign: false,
    // A little wider, to hide both ends of the steep line that crosses a gap.
    gaps: (...given) => given.at(-1).map(([from, to]) => [from - 1, to + 1]),

    points: { show: isSparse, size: 5, fill: stroke },
  };
}

const power = (exponent) => number(exponent == null ? null : 10 ** exponent);

/** A gap parts one network's curve from the next, as in an ensemble.  */
function track(history, along, measure) {
  const [xs, ys] = [[], []];
  history.forEach((point, at) => {
    const last = history[at - 1];
    if (last && last.stage !== point.stage) {
      xs.push((last[along] + point[along]) / 2);
      ys.push(null);
    }
    xs.push(point[along]);
    ys.push(point[measure] > 0 ? Math.log10(point[measure]) : null);
  });
  return [xs, ys];
}

/** The exponents of some round numbers between two exponents. */
function roundPowers(_chart, _axis, low, high) {
  const span = high - low;
  const range = (first, last, step) =>
    Array.from(
      { length: Math.floor(last / step) - Math.ceil(first / step) + 1 },
      (_, at) => (Math.ceil(first / step) + at) * step,
    );
  if (span > 3) return range(low, high, Math.ceil(span / 7));
  if (span > 0.9) {
    const marks = range(low - 1, high, 1).flatMap((whole) =>
      [1, 2, 5].map((n) => whole + Math.log10(n)),
    );
    return marks.filter((mark) => mark >= low && mark <= high);
  }
  const least = (10 ** high - 10 ** low) / 7;
  const step = [1, 2, 5, 10]
    .map((n) => n * 10 ** Math.floor(Math.log10(least)))
    .find((n) => n >= least);
  return range(10 ** low, 10 ** high, step).map(Math.log10);
}
