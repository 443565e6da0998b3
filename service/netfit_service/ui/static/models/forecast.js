// The cards of a model that forecasts: each series with its forecast, and the errors by step.

import { compute, downloadAnswer, get, listed } from "../api.js";
import { h } from "../dom.js";
import { count, number } from "../format.js";
import { seriesPlot } from "../plots/series.js";
import { mayManage } from "../rights.js";
import { action, picker } from "../widgets/controls.js";
import { card } from "../widgets/sections.js";
import { deferred, empty, warnings } from "../widgets/states.js";
import { table } from "../widgets/table.js";
import { FILE_TYPES } from "./scoring.js";

const MOST_LISTED = 5000;
const DOWNLOADS = [
  ["csv", "Download CSV"],
  ["xlsx", "Download Excel"],
];

export function forecastCard(model) {
  const { horizon, step, origin } = model.forecast;
  const [path, trouble] = [`v1/models/${model.id}`, h("div")];
  const button = ([kind, label]) =>
    action("button", label, trouble, () =>
      downloadAnswer(
        `${path}/forecast`,
        {},
        FILE_TYPES.get(kind),
        `${model.name}-forecast.${kind}`,
      ),
    );
  async function everySeries() {
    const isEnough = (some) => some.length >= MOST_LISTED;
    const { items } = await listed(`${path}/backtest?brief=true&limit=1000`, isEnough);
    const names = items.map(({ series }) => Object.values(series).join(", "));
    const choice = picker("Series", names, () => drawing.reload());
    const drawing = deferred(() => oneSeries(model, items[choice.selectedIndex].series));
    return [h("div.row", choice), drawing];
  }
  return card(
    "Forecast",
    {
      note: `${count(horizon, "step")} of one ${step} after ${origin}.`,
      tools: DOWNLOADS.map(button),
    },
    trouble,
    mayManage() && deferred(everySeries),
  );
}

async function oneSeries(model, series) {
  const { time, horizon } = model.forecast;
  const [path, [target]] = [`v1/models/${model.id}`, model.targets];
  const labels = model.forecast.series.map((name) => ["series", series[name]]);
  const [past] = (await get(`${path}/backtest?${new URLSearchParams(labels)}`)).items;
  const answer = await compute(`${path}/forecast`, labels.length ? { series: [series] } : {}).catch(
    (error) => (error.code === "missing_columns" ? { items: [], error } : Promise.reject(error)),
  );
  const column = (name) => answer.items.map((item) => item[name]);
  const forecast = {
    times: column(time),
    values: column(target),
    lower: column(`${target}_lower`),
    upper: column(`${target}_upper`),
  };
  const errors =
    past.mae !== null &&
    `In the backtest this series was off by ${number(past.mae)} on average, and repeating its ` +
      `last season by ${number(past.baseline_mae)}. The band holds 9 values in 10.`;
  return [
    seriesPlot({ ...past, forecast }, { horizon, isDated: model.features[0].type === "datetime" }),
    errors && h("p.hint", errors),
    answer.error
      ? empty("The known columns have no future values yet. Drop a file of future rows below.")
      : warnings(answer.warnings.map(({ message }) => ({ message }))),
  ];
}

export function errorsByStep({ metrics }) {
  const figure = (title, name) => ({ title, kind: "number", cell: (row) => number(row[name]) });
  const columns = [
    figure("Steps ahead", "step"),
    figure("MAE", "mae"),
    figure("Seasonal naive MAE", "baseline_mae"),
    figure("MASE", "mase"),
  ];
  return h(
    "details",
    h("summary", "Errors by step ahead"),
    table("Errors by step ahead", columns, metrics.test.by_step),
  );
}
