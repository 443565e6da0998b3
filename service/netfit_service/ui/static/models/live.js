// How a version does on the predictions whose true outcomes have arrived.

import { get, json } from "../api.js";
import { fill, h } from "../dom.js";
import { count, wholePercent, words } from "../format.js";
import { remembered } from "../memory.js";
import { liveError } from "../plots/live.js";
import { select } from "../widgets/controls.js";
import { dropZone, fileSender } from "../widgets/files.js";
import { card, figures } from "../widgets/sections.js";
import { deferred, failure, showTrouble } from "../widgets/states.js";
import { shownScore, standardError } from "./scores.js";

const PERIODS = ["day", "week", "month"].map((one) => [one, `By ${one}`]);
const VERDICTS = new Map([
  [true, "Clearly worse"],
  [false, "Not clearly worse"],
  [null, "Too early to tell"],
]);

/** Of several targets, the first stands for all. */
const ofFirstTarget = (scores) => Object.values(scores?.per_target ?? { scores })[0];

export function liveAccuracy(model) {
  const period = remembered("period", select(PERIODS, { "aria-label": "Period" }));
  const path = `v1/models/${model.id}/performance`;
  const content = deferred(async () => {
    const [[whole], periods] = await Promise.all(
      [path, `${path}?by=${period.value}`].map(async (one) => (await get(one)).items),
    );
    return whole
      ? summary(model, whole, periods)
      : h("p.hint", "No prediction is logged yet. Callers turn that on by naming an id column.");
  });
  period.addEventListener("change", content.reload);
  const note = "Its logged predictions, scored by what really happened.";
  return card("Live accuracy", { note, tools: period }, content, outcomeZone(model, content));
}

function summary(model, { matched, pending, metrics, test, coverage, interval, worse }, periods) {
  const measure = model.classes ? "log_loss" : "rmse";
  const [own, tested] = [metrics, test].map(ofFirstTarget);
  const scored = periods.filter((one) => one.metrics);
  const label = words(measure) + (model.targets.length > 1 ? ` of ${model.targets[0]}` : "");
  const course = scored.map((one) => ({ day: one.period, scores: ofFirstTarget(one.metrics) }));
  return [
    figures(
      [
        ["With an outcome", count(matched, "row"), `${count(pending, "row")} waiting`],
        own && [
          label,
          shownScore(measure, own[measure]),
          standardError(measure, own),
          tested && `Test: ${shownScore(measure, tested[measure])}`,
        ],
        coverage !== null && [
          "Within their intervals",
          wholePercent(coverage),
          `Promised: ${wholePercent(interval)}`,
        ],
        own && tested && ["Against the test", VERDICTS.get(worse)],
      ].filter(Boolean),
    ),
    course.length > 0 && liveError(label, measure, course, tested?.[measure]),
  ];
}

function outcomeZone(model, content) {
  const status = h("div");
  const send = fileSender(status);
  async function onFile(file) {
    try {
      const answer = await send(`v1/models/${model.id}/outcomes`, file);
      if (!answer) return;
      const { matched, unmatched } = await json(answer);
      const told = `Matched ${count(matched, "id")}. ${count(unmatched, "id")} matched nothing.`;
      fill(status, h("p.notice.succeeded", { role: "status" }, told));
      content.reload();
    } catch (error) {
      showTrouble(status, failure(error, { about: file.name }));
    }
  }
  return [dropZone("Drop ids with their outcomes", status, onFile), status];
}
