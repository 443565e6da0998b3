// One series: its actual values, the last backtest, and the forecast with its band.

import { colour, edge, plot, uPlot } from "./plot.js";

const HORIZONS_SHOWN = 8;
const FEWEST_SHOWN = 60;

/** A time without a zone is on the series' own clock, which the axis shows as UTC. */
const secondsOf = (time) =>
  Date.parse(time.length > 10 ? `${time.padEnd(16, ":00")}Z` : time) / 1000;

/** Each course is `{ times, values }`, and the forecast may have `lower` and `upper` too. */
export function seriesPlot({ history, backtest, forecast }, { horizon, isDated }) {
  const place = isDated ? secondsOf : Number;
  const shown = history.times.slice(-Math.max(HORIZONS_SHOWN * horizon, FEWEST_SHOWN));
  const xs = [...shown, ...forecast.times].map(place);
  function along(times, values = []) {
    const found = new Map(times.map((time, at) => [place(time), values[at]]));
    return xs.map((x) => found.get(x) ?? null);
  }
  const line = (label, name, dash) => ({ label, stroke: colour(name), width: 2, dash });
  const bound = (label) => ({ label, ...edge() });
  return plot(
    "History, backtest and forecast",
    {
      height: 300,
      scales: { x: { time: isDated } },
      tzDate: (seconds) => uPlot.tzDate(new Date(1000 * seconds), "Etc/UTC"),
      x: isDated ? { values: undefined, size: 44 } : {},
      series: [
        {},
        line("Actual", "muted"),
        line("Backtest", "series-2", [4, 3]),
        line("Forecast", "series-1"),
        bound("Upper"),
        bound("Lower"),
      ],
      bands: [{ series: [4, 5], fill: colour("series-1", "28") }],
    },
    [
      xs,
      along(history.times, history.values),
      along(backtest.times, backtest.values),
      ...["values", "upper", "lower"].map((name) => along(forecast.times, forecast[name])),
    ],
  );
}
