// A job in a few words.

import { h } from "../dom.js";
import { count, duration, wholePercent, words } from "../format.js";

const STOP_REASONS = {
  cost: "The cost fell to its goal.",
  epsilon: "It converged: the gradient fell below epsilon times the first one.",
  gradient_norm: "It converged: the gradient fell to its goal.",
  max_iterations: "It ran for the number of iterations that you set.",
  max_seconds: "It used all the time allowed.",
  no_progress: "No step could lower the cost any further.",
  patience: "The validation cost stopped improving, so the best weights were kept.",
  solved: "The weights were solved for directly.",
  stopped: "It was stopped early, and the best weights so far were kept.",
};

const FAMILIES = {
  linear: "linear model",
  gaussian_process: "Gaussian process",
  mlp: "perceptron",
  rbf: "RBF network",
  wide: "wide network",
  smoothing_near: "smoothing for the next step",
  smoothing_far: "smoothing for the whole horizon",
  lags: "networks on the past",
  calendar: "networks on the calendar",
};

export const familyOf = (type) => FAMILIES[type] ?? type;
export const isActive = ({ status }) => status === "queued" || status === "running";
export const isSearch = ({ request }) => request.model?.type === "auto";
export const statusBadge = (status) => h(`span.badge.${status}`, status);
export const targetsOf = ({ target }) => [target].flat().join(", ");

export function whyItEnded({ request, result: { stop_reason: reason } }) {
  const wasPlanned = reason === "max_iterations" && !request.stopping?.max_iterations;
  return wasPlanned
    ? "It trained for as long as planned."
    : (STOP_REASONS[reason] ?? words(reason));
}

const isChosen = (value) => value != null && value !== "auto";

/** With a `result`, it counts the networks that were kept, not those asked for. */
export function networkOf({ model = {}, ensemble, stopping, forecast }, result) {
  if (forecast) return `Forecast of ${count(forecast.horizon, "step")}`;
  if (model.type === "auto") return `Search of up to ${duration(stopping.max_seconds)}`;
  if (model.type === "blend") {
    const families = isChosen(model.networks)
      ? ` (${model.networks.map(familyOf).join(", ")})`
      : "";
    return `Blend${families}`;
  }
  const layers = Array.isArray(model.hidden) && (model.hidden.join("–") || "no hidden layer");
  const centers = isChosen(model.centers?.count) && count(model.centers.count, "centre");
  const parts =
    model.type === "rbf"
      ? [model.kernel, centers]
      : [layers, model.hidden?.length > 0 && model.activation];
  const shape = parts
    .filter((part) => part && isChosen(part))
    .join(", ")
    .replaceAll("_", " ");
  const family = words(model.type ?? "mlp");
  const members = result?.details.members ?? ensemble;
  return `${members > 1 ? `${members} × ` : ""}${family}${shape && ` (${shape})`}`;
}

export function methodOf({ optimizer }) {
  if (optimizer?.type === "direct") return "Direct solve";
  return isChosen(optimizer?.type) ? words(optimizer.type) : null;
}

export const networkCell = ({ spec, result }) => [
  networkOf(spec, result),
  h("p.hint", methodOf(spec)),
];

/** What sets a job's scores apart from the usual ones. */
export function remarksOn({ loss, split, decision }) {
  return [
    ["poisson", "gamma"].includes(loss) && `${words(loss)} loss`,
    split?.by?.time && `Split in time by ${split.by.time}`,
    split?.by?.group && `Tested on new values of ${split.by.group}`,
    decision && `With a threshold for ${decision.positive}`,
  ];
}

/** What a blend kept of the families that it tried. Null for any other job. */
export function sharesOf({ details: { members, shares } }) {
  if (!shares) return null;
  const each = Object.entries(shares).map(
    ([type, share]) => `${wholePercent(share)} ${familyOf(type)}`,
  );
  return `It kept ${count(members, "network")}: ${each.join(", ")}.`;
}
