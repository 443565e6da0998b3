import { get, url } from "../api.js";
import { h } from "../dom.js";
import { count, moment } from "../format.js";
import { familyOf } from "../jobs/describe.js";
import { card, deleteButton, heading } from "../widgets/sections.js";
import { warnings } from "../widgets/states.js";
import { aliases } from "./aliases.js";
import { calibration } from "./calibration.js";
import { confusion } from "./confusion.js";
import { design } from "./design.js";
import { exportButtons } from "./exports.js";
import { predictedAgainstActual } from "./fit.js";
import { importance } from "./importance.js";
import { referenceTo } from "./list.js";
import { responses } from "./responses.js";
import { scores } from "./scores.js";
import { trial } from "./trial.js";
import { typicalRow } from "./typical.js";

export async function modelPage({ id }) {
  const model = await get(url`v1/models/${id}`);
  const job = model.job_id && (await ifThere(`v1/jobs/${model.job_id}`));
  const [dataset, sample] = job
    ? await Promise.all(
        ["", "/rows?limit=200"].map((part) => ifThere(`v1/datasets/${job.dataset_id}${part}`)),
      )
    : [];

  const start = typicalRow(model.features, sample?.items ?? []);
  const curves = responses(model, start);
  const trouble = h("div");
  const consequence = "This version is removed for good, and calls to it will fail.";
  return [
    heading(referenceTo(model), {
      facts: [
        [
          "Predicts ",
          h("strong", model.targets.join(", ")),
          ` from ${count(model.features.length, "input")}`,
        ],
        membersOf(model),
        count(model.parameters.nonzero, "parameter"),
        moment(model.created_at),
      ],
      actions: [
        job && h("a.button", { href: `#/jobs/${job.id}` }, "See its training"),
        deleteButton("models", model.id, { name: referenceTo(model), consequence, trouble }),
      ],
    }),
    trouble,
    warnings(job?.warnings ?? []),
    model.metrics && card("Scores", {}, scores(model.metrics)),
    h(
      "div.pair",
      model.metrics &&
        (model.classes
          ? [confusion(model), calibration(model, job, dataset)]
          : predictedAgainstActual(model, job, dataset)),
      importance(model, dataset, curves.rank),
    ),
    trial(model, start, curves.holdAt),
    curves.node,
    !model.classes && design(model),
    h("div.pair", aliases(model), exportButtons(model)),
  ];
}

/** A model outlives its job and its dataset, and a key for predictions may read neither. */
async function ifThere(path) {
  try {
    return await get(path);
  } catch (error) {
    if ([403, 404].includes(error.status)) return null;
    throw error;
  }
}

function membersOf({ networks }) {
  const counted = (type) => count(networks.filter((one) => one === type).length, familyOf(type));
  return new Intl.ListFormat("en-GB").format([...new Set(networks)].map(counted));
}
