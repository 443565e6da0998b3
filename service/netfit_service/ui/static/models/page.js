import { download, get, ifThere, url } from "../api.js";
import { h } from "../dom.js";
import { count, moment } from "../format.js";
import { familyOf } from "../jobs/describe.js";
import { jobWarnings } from "../jobs/notices.js";
import { poll } from "../poll.js";
import { mayManage } from "../rights.js";
import { action } from "../widgets/controls.js";
import { card, deleteButton, heading, labelButton, section } from "../widgets/sections.js";
import { warnings } from "../widgets/states.js";
import { aliases, aliasesAfterDeletion, serving } from "./aliases.js";
import { calibration } from "./calibration.js";
import { byClass } from "./classes.js";
import { confusion } from "./confusion.js";
import { design } from "./design.js";
import { drift } from "./drift.js";
import { exportButtons } from "./exports.js";
import { modelFamily } from "./family.js";
import { predictedAgainstActual } from "./fit.js";
import { errorsByStep, forecastCard } from "./forecast.js";
import { importance } from "./importance.js";
import { badgesOf, referenceTo } from "./list.js";
import { liveAccuracy } from "./live.js";
import { responses } from "./responses.js";
import { scores } from "./scores.js";
import { fileScoring } from "./scoring.js";
import { segments } from "./segments.js";
import { thresholds } from "./thresholds.js";
import { trial } from "./trial.js";
import { typicalRow } from "./typical.js";
import { versions } from "./versions.js";

export async function modelPage({ id, query, signal }) {
  const model = await get(url`v1/models/${id}`);
  const family = await modelFamily(model);
  // A model outlives its job and its dataset.
  const job = mayManage() && model.job_id ? await ifThere(get(`v1/jobs/${model.job_id}`)) : null;
  const dataset = job && (await ifThere(get(`v1/datasets/${job.dataset_id}`)));
  const [trouble, outage] = [h("div"), h("div")];
  poll(family.refresh, { signal, trouble: outage });
  const view = { model, job, dataset, family, opened: id, shown: query.get("show"), signal };
  return [
    heading(referenceTo(model), {
      beside: family.view((all) => badgesOf(all.find((one) => one.id === model.id) ?? model)),
      facts: factsOf(model),
      actions: mayManage() && actions(view, trouble),
    }),
    trouble,
    outage,
    serving(model, id, family),
    job ? jobWarnings(job) : model.beats_baseline === false && warnings([{ message: NO_BETTER }]),
    model.forecast ? forecastParts(view) : await predictionParts(view),
    section("Versions and exports", "Which version callers get, and the model as a file.", () => [
      versions(model, family),
      h("div.pair", aliases(model, family), mayManage() && exportButtons(model)),
    ]),
  ];
}

const NO_BETTER =
  "This model is no better than a baseline that ignores the inputs. Do not rely on its predictions.";

const factsOf = (model) => [
  [
    "Predicts ",
    h("strong", model.targets.join(", ")),
    ` from ${count(model.features.length, "input")}`,
  ],
  ...promisesOf(model),
  membersOf(model),
  count(model.parameters.nonzero, "parameter"),
  moment(model.created_at),
];

const actions = ({ model, job, family }, trouble) => [
  job && h("a.button", { href: `#/jobs/${job.id}` }, "See its training"),
  action("button", "Report", trouble, () => download(`v1/models/${model.id}/report`)),
  labelButton("models", model, trouble),
  deleteButton("models", model.id, {
    name: referenceTo(model),
    consequence: "This version is removed for good, and calls to it will fail.",
    aftermath: () => aliasesAfterDeletion(model, family),
    trouble,
  }),
];

const monitoring = (build) =>
  mayManage() && section("Monitoring", "How it does on the rows that it is asked about.", build);

const forecastParts = ({ model }) => [
  forecastCard(model),
  model.metrics && card("Scores", {}, scores(model.metrics), errorsByStep(model)),
  fileScoring(model),
  monitoring(() => liveAccuracy(model)),
];

async function predictionParts({ model, job, dataset, family, opened, shown, signal }) {
  const needsSample = dataset && model.features.some(({ typical }) => typical == null);
  const sample = needsSample ? await get(`v1/datasets/${dataset.id}/rows?limit=200`) : null;
  const start = typicalRow(model.features, sample?.items ?? []);
  const curves = responses(model, start);
  const isScored = model.metrics && mayManage();
  const hasClassScores = model.metrics && model.classes;
  const errors = () => [
    h(
      "div.pair",
      hasClassScores && [confusion(model), byClass(model)],
      isScored && (model.classes ? calibration : predictedAgainstActual)(model, job, dataset),
    ),
    mayManage() && segments(model, dataset),
  ];
  return [
    model.metrics && card("Scores", {}, scores(model.metrics)),
    trial(model, { start, opened, family, onAnswered: curves.holdAt }),
    fileScoring(model),
    (hasClassScores || mayManage()) && section("Errors", "Where its predictions go wrong.", errors),
    isScored &&
      model.classes &&
      section(
        "Decisions",
        "From which probability to act on a class.",
        () => thresholds(model, job, dataset),
        shown === "Thresholds",
      ),
    section("Inputs", "Which matter most, and how the prediction follows each.", () => [
      mayManage() && importance(model, dataset, curves.rank),
      curves.build(),
    ]),
    !model.classes &&
      section("Designs", "The inputs that best meet a goal, and the runs to make next.", () =>
        design(model, job, dataset, signal),
      ),
    monitoring(() => [liveAccuracy(model), drift(model)]),
  ];
}

const promisesOf = ({ monotone, monotone_class: positive, bounds }) => [
  ...Object.entries(monotone).map(
    ([name, direction]) =>
      `${positive === null ? "Always" : `Probability of ${positive} always`} ${direction} in ${name}`,
  ),
  ...Object.entries(bounds).map(([name, { min, max }]) =>
    [min != null && `${min} ≤ `, name, max != null && ` ≤ ${max}`].filter(Boolean).join(""),
  ),
];

function membersOf({ networks }) {
  const counted = (type) => count(networks.filter((one) => one === type).length, familyOf(type));
  return new Intl.ListFormat("en-GB").format([...new Set(networks)].map(counted));
}
