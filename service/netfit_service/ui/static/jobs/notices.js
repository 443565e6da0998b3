// What a job has to say: its error, its warnings, and what came of its promotion and webhook.

import { h } from "../dom.js";
import { linksToForm } from "../training/links.js";
import { prose } from "../widgets/prose.js";
import { problem, warnings } from "../widgets/states.js";

export function jobWarnings(job) {
  const href = `#/models/${job.result?.model_id}?show=Thresholds`;
  const withLink = (notice) =>
    notice.code === "rare_class" && job.result
      ? { ...notice, link: h("a", { href }, "See what each threshold would cost.") }
      : notice;
  return warnings(job.warnings.map(withLink), linksToForm(job));
}

function promoted({ name, result: { version, promotion } }) {
  const moved = [h("code", `${name}@${promotion.alias}`), ` was moved to version ${version}. `];
  return h(
    "p.notice.succeeded",
    h("span", moved, promotion.holder_version && prose(promotion.message)),
  );
}

export function jobNotices(job) {
  const { error, result, webhook } = job;
  // A promotion that did not happen is among the warnings.
  return [
    error && problem(prose(error.detail, linksToForm(job))),
    result?.promotion?.promoted && promoted(job),
    webhook?.status === "failed" &&
      warnings([{ message: `The webhook was not delivered: ${webhook.error}` }]),
    jobWarnings(job),
  ];
}
