import { download, get, ifThere, url } from "../api.js";
import { h } from "../dom.js";
import { count, moment } from "../format.js";
import { familyOf } from "../jobs/describe.js";
import { jobWarnings } from "../jobs/notices.js";
import { poll } from "../poll.js";
import { mayManage } from "../rights.js";
import { action } from "../widgets/controls.js";
import { card, deleteButton, heading, jumps, labelButton } from "../widgets/sections.js";
import { aliases, serving } from "./aliases.js";
import { calibration } from "./calibration.js";
import { byClass } from "./classes.js";
import { confusion } from "./confusion.js";
import { design } from "./design.js";
import { drift } from "./drift.js";
import { exportButtons } from "./exports.js";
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
import { modelFamily, versions } from "./versions.js";

const USES = ["Try a prediction", "Design", "Score a file", "Live accuracy", "Drift", "Versions"];

export async function modelPage({ id, signal }) {
  const model = await get(url`v1/models/${id}`);
  const family = await modelFamily(model);
  // A model outlives its job and its dataset.
  const job = mayManage() && model.job_id ? await ifThere(get(`v1/jobs/${model.job_id}`)) : null;
  const dataset = job && (await ifThere(get(`v1/datasets/${job.dataset_id}`)));
  const [trouble, outage] = [h("div"), h("div")];
  poll(() => family.refresh().then(() => true), { signal, trouble: outage, milliseconds: 5000 });
  const consequence = "This version is removed for good, and calls to it will fail.";
  const cards = [
    ...(model.forecast ? forecastCards(model) : await usualCards(model, job, dataset, { id, signal }, family)),
    versions(model, family),
    h("div.pair", aliases(model, family), mayManage() && exportButtons(model)),
  ];
  return [
    heading(referenceTo(model), {
      beside: family.view((all) => badgesOf(all.find((one) => one.id === model.id) ?? model)),
      facts: [
        [
          "Predicts ",
          h("strong", model.targets.join(", ")),
          ` from ${count(model.features.length, "input")}`,
        ],
        ...promisesOf(model),
        membersOf(model),
        count(model.parameters.nonzero, "parameter"),
        moment(model.created_at),
      ],
      actions: mayManage() && [
        job && h("a.button", { href: `#/jobs/${job.id}` }, "See its training"),
        action("button", "Report", trouble, () => download(`v1/models/${model.id}/report`)),
        labelButton("models", model, trouble),
        deleteButton("models", model.id, { name: referenceTo(model), consequence, trouble }),
      ],
    }),
    trouble,
    outage,
    serving(model, family),
    job && jobWarnings(job),
    jumps(cards, USES),
    cards,
  ];
}

const forecastCards = (model) => [
  forecastCard(model),
  model.metrics && card("Scores", {}, scores(model.metrics), errorsByStep(model)),
  fileScoring(model),
  mayManage() && liveAccuracy(model),
];

async function usualCards(model, job, dataset, { id: opened, signal }, family) {
  const needsSample = dataset && model.features.some(({ typical }) => typical == null);
  const sample = needsSample ? await get(`v1/datasets/${dataset.id}/rows?limit=200`) : null;
  const start = typicalRow(model.features, sample?.items ?? []);
  const curves = responses(model, start);
  const isScored = model.metrics && mayManage();
  return [
    model.metrics && card("Scores", {}, scores(model.metrics)),
    isScored && model.classes && thresholds(model, job, dataset),
    h(
      "div.pair",
      model.metrics && model.classes && [confusion(model), byClass(model)],
      isScored && (model.classes ? calibration : predictedAgainstActual)(model, job, dataset),
      mayManage() && importance(model, dataset, curves.rank),
    ),
    trial(model, { start, opened, family, onAnswered: curves.holdAt }),
    curves.node,
    !model.classes && design(model, job, dataset, signal),
    fileScoring(model),
    mayManage() && liveAccuracy(model),
    mayManage() && segments(model, dataset),
    mayManage() && drift(model),
  ];
}

const promisesOf = ({ monotone, monotone_class: positive, bounds }) => [
  ...Object.entries(monotone).map(
    ([name, direction]) =>
      `${positive === null ? "Always" : `Probability of ${positive} always`} ${direction} in ${name}`,
  ),
  ...Object.entries(bounds).map(
    ([name, { min, max }]) => [min != null && `${min} ≤ `, name, max != null && ` ≤ ${max}`].filter(Boolean).join(""),
  ),
];

function membersOf({ networks }) {
  const counted = (type) => count(networks.filter((one) => one === type).length, familyOf(type));
  return new Intl.ListFormat("en-GB").format([...new Set(networks)].map(counted));
}
