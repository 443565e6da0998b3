import { wholePercent } from "../format.js";
import { colour, plot } from "./plot.js";

/** `show(points, chosen)` takes `{ threshold, cost }` for each, and the threshold to mark. */
export function costCurve() {
  let marked;
  function drawMark(chart) {
    const { ctx, bbox } = chart;
    ctx.fillStyle = colour("series-2")();
    ctx.fillRect(
      chart.valToPos(marked, "x", true) - 1,
      bbox.top,
      2 * devicePixelRatio,
      bbox.height,
    );
  }
  const node = plot(
    "Cost by threshold",
    {
      height: 260,
      scales: { x: { time: false }, y: { range: (_, __, most) => [0, 1.05 * most || 1] } },
      x: { label: "Threshold", values: (_, splits) => splits.map(wholePercent) },
      y: { label: "Cost" },
      cursor: { show: false },
      legend: { show: false },
      series: [{}, { stroke: colour("series-1"), width: 2, points: { show: false } }],
      hooks: { draw: [drawMark] },
    },
    [[], []],
  );
  node.show = (points, chosen) => {
    marked = chosen;
    node.setData(["threshold", "cost"].map((key) => points.map((point) => point[key])));
  };
  return node;
}
