// Ways from a job back to the form that would send it again.

import { h } from "../dom.js";
import { pathFor } from "../widgets/faults.js";
import { labelOf } from "./labels.js";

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

/** The `fields` of `message`, for a message about a job. */
export const linksToForm = (job) => (name, value) => {
  const path = pathFor(name, pathsIn(job.spec));
  if (!path) return null;
  const label = labelOf(path.endsWith(`.${name}`) ? path : name);
  const link = h("a", { href: formAddress(job, { field: name }) }, label);
  return [link, value && [" to ", h("code", value)]];
};
