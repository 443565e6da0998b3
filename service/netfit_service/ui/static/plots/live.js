// A live error over time, with two standard errors around it and the test's error beside it.

import { colour, edge, plot, uPlot } from "./plot.js";

const DAY = 86_400;

/** Each entry of the `course` is a `day` with its `scores`. */
export function liveError(label, measure, course, tested) {
  const xs = course.map(({ day }) => Date.parse(day) / 1000);
  const shifted = (errors) =>
    course.map(({ scores }) =>
      Math.max(0, scores[measure] + errors * (scores.standard_errors[measure] ?? 0)),
    );
  return plot(
    `${label} over time`,
    {
      height: 220,
      scales: { x: { time: true, range: [xs[0] - DAY, xs.at(-1) + DAY] } },
      tzDate: (seconds) => uPlot.tzDate(new Date(1000 * seconds), "Etc/UTC"),
      x: { values: undefined, size: 44 },
      series: [
        {},
        { label, stroke: colour("series-1"), width: 2, points: { show: true } },
        { label: "Test", stroke: colour("muted"), width: 1, dash: [4, 3] },
        { label: "Upper", ...edge() },
        { label: "Lower", ...edge() },
      ],
      bands: [{ series: [3, 4], fill: colour("series-1", "28") }],
    },
    [xs, shifted(0), xs.map(() => tested ?? null), shifted(2), shifted(-2)],
  );
}
