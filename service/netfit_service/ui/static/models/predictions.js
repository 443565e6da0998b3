// A job's predictions for the rows of its dataset.

import { get, url } from "../api.js";
import { h } from "../dom.js";
import { number } from "../format.js";
import { empty } from "../widgets/states.js";

const MOST_ROWS = 2000;

export const withoutDataset = () =>
  empty("This needs the model's job and dataset, which are deleted or closed to your key.");

/** The first `rows` of these parts of the split, with a `note` if there are more. */
export async function firstPredictions(job, parts) {
  const found = await Promise.all(parts.map((part) => ofPart(job, part)));
  // A refitted model has trained on every row that it predicts itself.
  const relabelled = (row) =>
    job.spec.split.refit && !row.held_out ? { ...row, part: "train" } : row;
  return {
    rows: found.flatMap(({ rows }) => rows).map(relabelled),
    note:
      found.some(({ hasMore }) => hasMore) &&
      h("p.hint", `Up to the first ${number(MOST_ROWS)} rows of each part.`),
  };
}

async function ofPart(job, part) {
  const rows = [];
  let cursor = "";
  while (cursor !== null && rows.length < MOST_ROWS) {
    const page = await get(
      url`v1/jobs/${job.id}/predictions?part=${part}&limit=1000&cursor=${cursor}`,
    );
    rows.push(...page.items);
    cursor = page.next;
  }
  return { rows, hasMore: cursor !== null };
}
