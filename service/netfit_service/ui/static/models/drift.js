// Whether the rows that a model is asked about are still like those that it learned from.

import { compute, get } from "../api.js";
import { datasetLabel, datasetsFor } from "../datasets/fitting.js";
import { h } from "../dom.js";
import { count, percent, toSpread, wholePercent, withoutMidnight, words } from "../format.js";
import { remembered } from "../memory.js";
import { barList } from "../widgets/bars.js";
import { select } from "../widgets/controls.js";
import { card, figures } from "../widgets/sections.js";
import { deferred, empty, warnings } from "../widgets/states.js";
import { shownScore } from "./scores.js";

const MOST_DRAWN = 12;

export function drift(model) {
  const note = "How far later rows are from those of training.";
  if (!model.has_drift)
    return card(
      "Drift",
      { note },
      empty("This model keeps no record of its training rows. Train it again."),
    );
  const content = deferred(async () => {
    const datasets = (await datasetsFor(model)).map((one) => [one.id, datasetLabel(one)]);
    const choices = [["", "Requests of the last day"], ...datasets];
    const source = remembered("drift", select(choices, { "aria-label": "Rows to check" }));
    const path = `v1/models/${model.id}/drift`;
    const report = deferred(async () =>
      reportOn(await (source.value ? compute(path, { dataset_id: source.value }) : get(path))),
    );
    source.addEventListener("change", report.reload);
    return [
      h("div.row", source, h("button", { type: "button", onclick: report.reload }, "Check again")),
      report,
    ];
  });
  return card("Drift", { note }, content);
}

function reportOn({ rows, columns, unfamiliar, score, warnings: notices }) {
  if (rows === 0) return h("p.hint", "No requests yet. What you try on this page does not count.");
  const moved = columns.filter(({ drifted }) => drifted);
  const key = (kind, label) => h("span.check", h(`span.swatch.${kind}`), label);
  return [
    figures(
      [
        ["Inputs that moved", `${moved.length} of ${columns.length}`, `in ${count(rows, "row")}`],
        unfamiliar !== null && ["Unfamiliar rows", percent(unfamiliar)],
        score && [
          words(score.metric),
          shownScore(score.metric, score.value),
          `${score.fell ? "Fell from" : "Test:"} ${shownScore(score.metric, score.test)}`,
        ],
      ].filter(Boolean),
    ),
    warnings(notices),
    moved.length > 0 && [
      h("div.row.hint", key("training", "Training"), key("second", "These rows")),
      h("div.responses.shifts", moved.slice(0, MOST_DRAWN).map(shift)),
    ],
    moved.length > MOST_DRAWN && h("p.hint", `The ${MOST_DRAWN} that matter most to the model.`),
  ];
}

function shift({ name, distance, bins }) {
  const most = Math.max(...bins.flatMap(({ training, recent }) => [training, recent]));
  const widths = bins.map(({ low, high }) => high - low).filter((width) => width > 0);
  const end = (value) =>
    typeof value === "string" ? withoutMidnight(value) : toSpread(Math.min(...widths))(value);
  function labelOf({ values, label, low, high }) {
    if (values !== "range") return label ?? `(${values})`;
    if (low == null) return `below ${end(high)}`;
    if (high == null) return `above ${end(low)}`;
    return low === high ? end(low) : `${end(low)} to ${end(high)}`;
  }
  const bar = (kind, share) =>
    h("span.track", h(`span.${kind}`, { style: { width: `${(100 * share) / most}%` } }));
  const row = (bin) => [
    labelOf(bin),
    h("div", bar("training", bin.training), bar("second", bin.recent)),
    `${wholePercent(bin.training)} → ${wholePercent(bin.recent)}`,
  ];
  return h(
    "div.response",
    h("div.row.apart", h("h3", name), h("span.muted", `${wholePercent(distance)} of rows moved`)),
    barList(`Drift of ${name}`, bins.map(row)),
  );
}
