// Asking a model, and reading one output from its answer.

import { compute } from "../api.js";
import { toSpread } from "../format.js";
import { currentKey } from "../key.js";
import { partsOf } from "./scores.js";

const USUAL_INTERVAL = 0.9;

/** The usual coverage, or the most that few held-out rows allow. Undefined if there is none. */
export const intervalOf = ({ max_interval: most }) =>
  most ? Math.min(USUAL_INTERVAL, Math.floor(100 * most) / 100) : undefined;

const bodyOf = (model, instances) => ({
  instances,
  interval: intervalOf(model),
  novelty: model.has_novelty || undefined,
});

/** The page's rows are made up, so they are kept out of the record of drift. */
export const predict = (model, instances, options = bodyOf(model)) =>
  compute(`v1/models/${model.id}/predict`, { ...options, instances, monitor: false });

/** A format for a target's values, with the digits that its interval or its error make matter. */
export function formatFor(model, target, lower, upper) {
  const scored = model.metrics?.[partsOf(model.metrics)[0]];
  return toSpread(upper - lower || (scored?.per_target?.[target] ?? scored)?.rmse);
}

/** For every row, one class's probability or one target's value and bounds, and its novelty. */
export function outputOf(model, answer, index) {
  const pick = (rows) => rows?.map((row) => (Array.isArray(row) ? row[index] : row));
  return {
    values: pick(model.classes ? answer.probabilities : answer.predictions),
    lower: pick(answer.lower),
    upper: pick(answer.upper),
    novelty: answer.novelty,
  };
}

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** The same request for a POSIX shell. It names the key's variable, never the key. */
export function curlLine(model, reference, instances) {
  const address = new URL(`v1/models/${reference}/predict`, location.origin + location.pathname);
  return [
    `curl ${quoted(address.href)}`,
    currentKey() && '-H "Authorization: Bearer $NETFIT_API_KEY"',
    "-H 'Content-Type: application/json'",
    `-d ${quoted(JSON.stringify(bodyOf(model, instances)))}`,
  ]
    .filter(Boolean)
    .join(" \\\n  ");
}
