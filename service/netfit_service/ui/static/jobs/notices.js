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

/** The aliases that the job moved. One that it did not move is among the warnings. */
function promotions({ serving, promotion }) {
  const moved = [serving, promotion].filter((outcome) => outcome?.promoted);
  return [...new Set(moved.map(({ message }) => message))].map((message) =>
    h("p.notice.succeeded", h("span", prose(message))),
  );
}

export function jobNotices(job) {
  const { error, result, webhook } = job;
  return [
    error && problem(prose(error.detail, linksToForm(job))),
    result && promotions(result),
    webhook?.status === "failed" &&
      warnings([{ message: `The webhook was not delivered: ${webhook.error}` }]),
    jobWarnings(job),
  ];
}
