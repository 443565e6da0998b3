import { words } from "../format.js";
import { colour, drawDiagonal, extent, padded, plot } from "./plot.js";

const COLOURS = { train: "series-1", validation: "series-2", test: "series-3" };

/** `points` are `{ part, actual, predicted }`. Both axes share a range, so that right is diagonal. */
export function scatter(target, points) {
  const sorted = points.toSorted((a, b) => a.actual - b.actual);
  const parts = Object.keys(COLOURS).filter((part) => points.some((point) => point.part === part));
  const range = padded(extent(points.flatMap(({ actual, predicted }) => [actual, predicted])));
  const dots = (part) => ({
    label: words(part),
    stroke: colour(COLOURS[part]),
    paths: () => null,
    points: {
      show: true,
      size: points.length > 1500 ? 3 : 5,
      width: 0,
      fill: colour(COLOURS[part], part === "train" ? "70" : "e0"),
    },
  });
  return plot(
    `Predicted against actual ${target}`,
    {
      height: 300,
      scales: { x: { time: false, range }, y: { range } },
      x: { label: "Actual" },
      y: { label: "Predicted" },
      cursor: { show: false },
      legend: { live: false },
      series: [{}, ...parts.map(dots)],
      hooks: { drawAxes: [drawDiagonal] },
    },
    [
      sorted.map((point) => point.actual),
      ...parts.map((part) => sorted.map((point) => (point.part === part ? point.predicted : null))),
    ],
  );
}
