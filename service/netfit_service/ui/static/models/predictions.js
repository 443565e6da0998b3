// A job's predictions for the rows of its dataset.

import { listed, url } from "../api.js";
import { h } from "../dom.js";
import { number } from "../format.js";
import { empty } from "../widgets/states.js";

const MOST_ROWS = 2000;

export const withoutDataset = () =>
  empty("This needs the model's job and dataset, one of which has been deleted.");

/** The first `rows` of these parts of the split, with a `note` if there are more. */
export async function firstPredictions(job, parts) {
  const ofPart = (part) =>
    listed(
      url`v1/jobs/${job.id}/predictions?part=${part}&limit=1000`,
      (rows) => rows.length >= MOST_ROWS,
    );
  const found = await Promise.all(parts.map(ofPart));
  // A refitted model has trained on every row that it predicts itself.
  const relabelled = (row) =>
    job.spec.split.refit && !row.held_out ? { ...row, part: "train" } : row;
  return {
    rows: found.flatMap(({ items }) => items).map(relabelled),
    note:
      found.some(({ hasMore }) => hasMore) &&
      h("p.hint", `Up to the first ${number(MOST_ROWS)} rows of each part.`),
  };
}

/** Those of a classifier's rows that it did not learn from. */
export async function heldOutRows(job) {
  const { rows, note } = await firstPredictions(job, ["validation", "test"]);
  const counts = ({ part, probabilities }) => part !== "train" && !probabilities.includes(null);
  return { rows: rows.filter(counts), note };
}
