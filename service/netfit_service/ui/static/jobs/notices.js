// What a job has to say: its error, its warnings, and what came of its promotion and webhook.

import { h } from "../dom.js";
import { linksToForm } from "../training/links.js";
import { message } from "../widgets/prose.js";
import { problem, warnings } from "../widgets/states.js";

// These say which version was served when the job ended, which may have changed since.
const OF_PROMOTION = ["not_promoted", "schema_changed"];
const inThePast = (text) => `When this job ended: ${text}`;

/** The warnings that hold for the job's model for good. */
export function jobWarnings(job) {
  const href = `#/models/${job.result?.model_id}?show=Thresholds`;
  const withLink = (notice) =>
    notice.code === "rare_class" && job.result
      ? { ...notice, link: h("a", { href }, "See what each threshold would cost.") }
      : notice;
  const lasting = job.warnings.filter(({ code }) => !OF_PROMOTION.includes(code));
  return warnings(lasting.map(withLink), linksToForm(job));
}

/** What came of the aliases that the job tried to move. */
function promotions(job) {
  const { serving, promotion } = job.result;
  const moved = [serving, promotion].filter((outcome) => outcome?.promoted);
  const refusals = job.warnings.filter(({ code }) => OF_PROMOTION.includes(code));
  return [
    [...new Set(moved.map((outcome) => outcome.message))].map((text) =>
      h("p.notice.succeeded", h("span", message(inThePast(text)))),
    ),
    refusals.map((notice) =>
      h("p.notice.warning", h("span", message(inThePast(notice.message), linksToForm(job)))),
    ),
  ];
}

export function jobNotices(job) {
  const { error, result, webhook } = job;
  return [
    error && problem(message(error.detail, linksToForm(job))),
    result && promotions(job),
    webhook?.status === "failed" &&
      warnings([{ message: `The webhook was not delivered: ${webhook.error}` }]),
    jobWarnings(job),
  ];
}
