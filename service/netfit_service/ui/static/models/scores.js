import { h } from "../dom.js";
import { number, percent, roughly, words } from "../format.js";
import { figures } from "../widgets/sections.js";
import { table } from "../widgets/table.js";

// Those that training saw least of come first.
const PARTS = ["test", "known_groups", "new_groups", "cross_validation", "validation", "train"];
const MEASURES = [
  "rmse",
  "mae",
  "mase",
  "r2",
  "relative_error",
  "accuracy",
  "f1_macro",
  "roc_auc",
  "average_precision",
  "log_loss",
  "brier",
];

export const partsOf = (metrics) => PARTS.filter((part) => metrics?.[part]);
const measuresOf = (scored) => MEASURES.filter((measure) => measure in scored);

export function shownScore(measure, value) {
  if (["accuracy", "relative_error"].includes(measure)) return percent(value);
  return ["r2", "f1_macro", "roc_auc", "average_precision"].includes(measure) &&
    value > -10 &&
    value !== null
    ? value.toFixed(4)
    : number(value);
}

export function standardError(measure, scored) {
  const error = scored.standard_errors?.[measure];
  if (!error) return null;
  return `± ${measure === "accuracy" ? percent(error) : roughly(error)}`;
}

/** The one score that says most, for a list. */
export function headline(metrics, { withError } = {}) {
  const [part] = partsOf(metrics);
  if (!part) return "–";
  const [measure] = measuresOf(metrics[part]);
  const error = withError && standardError(measure, metrics[part]);
  return [
    shownScore(measure, metrics[part][measure]),
    error && h("p.hint", error),
    h("p.hint", `${words(measure)}, ${words(part).toLowerCase()}`),
  ];
}

export function scoreInWords(metrics) {
  const scored = metrics[partsOf(metrics)[0]];
  const [measure] = measuresOf(scored);
  return `${words(measure)} ${shownScore(measure, scored[measure])}`;
}

function scoreFigures(scored) {
  const { baseline } = scored;
  return figures(
    measuresOf(scored).map((measure) => [
      words(measure),
      shownScore(measure, scored[measure]),
      standardError(measure, scored),
      baseline && `${words(baseline.model)}: ${shownScore(measure, baseline[measure] ?? null)}`,
    ]),
  );
}

const byTarget = (label, all) =>
  Object.entries(all.per_target ?? { "": all }).map(([target, scored]) => ({
    label,
    target,
    scored,
  }));

export function scores(metrics) {
  const parts = partsOf(metrics);
  const best = metrics[parts[0]];
  const rows = parts.flatMap((part) => {
    const { baseline } = metrics[part];
    const own = byTarget(words(part), metrics[part]);
    return baseline
      ? [
          ...own,
          ...byTarget(`${words(part)}, ${words(baseline.model).toLowerCase()} baseline`, baseline),
        ]
      : own;
  });
  const measures = MEASURES.filter((measure) => rows.some(({ scored }) => measure in scored));
  const columns = [
    { title: "Rows", cell: ({ label }) => label },
    ...(best.per_target ? [{ title: "Target", cell: ({ target }) => target }] : []),
    ...measures.map((measure) => ({
      title: words(measure),
      kind: "number",
      cell: ({ scored }) => [
        shownScore(measure, scored[measure] ?? null),
        standardError(measure, scored) && h("p.hint", standardError(measure, scored)),
      ],
    })),
  ];
  const caption = `${best.per_target ? "The mean of the targets, on" : "On"} ${words(parts[0]).toLowerCase()} rows`;
  const hasErrors = rows.some(({ scored }) => scored.standard_errors);
  return h(
    "div.scores",
    h("div", scoreFigures(best), h("p.hint", caption, hasErrors && ", ± one standard error")),
    table("Scores", columns, rows),
  );
}
