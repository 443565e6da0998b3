// Ways from a job back to the form that would send it again.

import { h } from "../dom.js";
import { words } from "../format.js";
import { pathFor } from "../widgets/faults.js";

/** `field` is marked there, and `change` holds fields to set otherwise than the job did. */
export function formAddress(job, { field, change } = {}) {
  const query = new URLSearchParams({ job: job.id });
  if (field) query.set("field", field);
  if (change) query.set("change", JSON.stringify(change));
  return `#/datasets/${job.dataset_id}?${query}`;
}

/** The dotted path of each value within an object. */
export const pathsIn = (object) =>
  Object.entries(object).flatMap(([name, value]) => {
    if (value === undefined) return [];
    const isNested =
      value?.constructor === Object && !["transforms", "class_weight"].includes(name);
    return isNested ? pathsIn(value).map((path) => `${name}.${path}`) : [name];
  });

/** The `fields` of `prose`, for a message about a job. */
export const linksToForm = (job) => (name) => {
  const field = pathFor(name, pathsIn(job.spec)) && name;
  return field && h("a", { href: formAddress(job, { field }) }, words(name.split(".").at(-1)));
};
