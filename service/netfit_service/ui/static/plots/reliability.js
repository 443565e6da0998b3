import { wholePercent } from "../format.js";
import { colour, drawDiagonal, edge, plot } from "./plot.js";

/** Each of `bins` is `{ probability, share, lower, upper }`: what was said, and what came true. */
export function reliability(bins) {
  const range = [-0.03, 1.03];
  const values = (_, splits) => splits.map(wholePercent);
  const stroke = colour("series-1");
  return plot(
    "Calibration of the probabilities",
    {
      height: 260,
      scales: { x: { time: false, range }, y: { range } },
      x: { label: "Predicted probability", values },
      y: { label: "Share that came true", values },
      cursor: { show: false },
      legend: { show: false },
      series: [
        {},
        { stroke, width: 2, pxAlign: false, points: { show: true, size: 6, fill: stroke } },
        edge(),
        edge(),
      ],
      bands: [{ series: [2, 3], fill: colour("series-1", "28") }],
      hooks: { drawAxes: [drawDiagonal] },
    },
    ["probability", "share", "upper", "lower"].map((key) => bins.map((bin) => bin[key])),
  );
}
