import { get, post } from "../api.js";
import { fill, h, region } from "../dom.js";
import { count, duration, moment, words } from "../format.js";
import { scores } from "../models/scores.js";
import { curves } from "../plots/curves.js";
import { poll } from "../poll.js";
import { formAddress } from "../training/links.js";
import { action, codeBlock } from "../widgets/controls.js";
import { confirm } from "../widgets/dialog.js";
import { prose } from "../widgets/prose.js";
import { card, deleteButton, heading, labelButton, tagBadges } from "../widgets/sections.js";
import { deferred, empty, loading } from "../widgets/states.js";
import {
  isActive,
  isSearch,
  methodOf,
  networkOf,
  remarksOn,
  sharesOf,
  statusBadge,
  targetsOf,
  whyItEnded,
} from "./describe.js";
import { keptPoint, readJob } from "./follow.js";
import { leaderboard } from "./leaderboard.js";
import { jobNotices } from "./notices.js";

const LINES = [
  { label: "Training", measure: "cost" },
  { label: "Validation", measure: "validation_cost" },
];
const SEARCH_LINES = [
  { label: "Leader, training", measure: "cost" },
  { label: "Blend, held out", measure: "validation_cost" },
];

export async function jobPage({ id, signal }) {
  let run = await readJob(id);
  const [trouble, outage] = [h("div"), h("div")];
  const [badge, tags] = [region(statusBadge), region(tagBadges)];
  const buttons = region(() => actions(run.job, trouble));
  const method = region((...parts) => parts.filter(Boolean).join(", "));
  const notices = region(() => jobNotices(run.job));
  const [state, meter] = [h("span"), h("progress", { "aria-label": "Training" })];
  const learning = learningCurves(isSearch(run.job));
  const outcome = region((metrics) => metrics && card("Scores", {}, scores(metrics)));
  const ranking = region((metric) => metric && leaderboard(metric, run.job.dataset_id, signal));
  const settings = codeBlock("Settings");

  function update() {
    const { job } = run;
    badge.show(job.status);
    tags.show(job.tags);
    buttons.show(job.status);
    method.show(networkOf(job.spec, job.result), methodOf(job.spec));
    notices.show(job.status, job.warnings, job.webhook);
    fill(state, stateOf(run));
    meter.hidden = job.status !== "running";
    if (job.progress) meter.value = job.progress.fraction;
    learning.show(run);
    outcome.show(job.result?.metrics);
    ranking.show(job.leaderboard?.[0]?.metric);
    ranking.firstChild?.show(job.leaderboard);
    settings.show(JSON.stringify(job.spec, null, 2));
  }
  async function refresh() {
    run = await readJob(id, run);
    update();
  }
  update();
  // A job that has ended may still be tagged or deleted, and its webhook delivered.
  poll(refresh, { signal, trouble: outage, milliseconds: () => (isActive(run.job) ? 300 : 5000) });

  const { name, spec, dataset_id: datasetId, created_at: submitted } = run.job;
  const source = [
    "Predicts ",
    h("strong", targetsOf(spec)),
    " from ",
    h("a", { href: `#/datasets/${datasetId}` }, "this dataset"),
  ];
  return [
    heading(name, {
      beside: [h("div", { role: "status" }, badge), tags],
      facts: [source, method, ...remarksOn(spec), moment(submitted)],
      actions: buttons,
    }),
    trouble,
    outage,
    notices,
    card(isSearch(run.job) ? "Search" : "Learning curve", { note: state }, meter, learning),
    outcome,
    ranking,
    h("details", h("summary", "Settings, with each default as it was chosen"), settings),
  ];
}

function actions(job, trouble) {
  const edit = h("a.button", { href: formAddress(job) }, "Edit and run again");
  if (!isActive(job)) {
    const consequence = "Its curves and settings are removed for good. Its model stays.";
    return [
      deleteButton("jobs", job.id, { name: `this job of ${job.name}`, consequence, trouble }),
      labelButton("jobs", job, trouble),
      edit,
      job.result &&
        h("a.button.primary", { href: `#/models/${job.result.model_id}` }, "Open the model"),
    ];
  }
  const stop = action("button", "Stop and keep the best", trouble, async () => {
    await post(`v1/jobs/${job.id}/stop`);
    fill(stop, "Stopping…");
  });
  const cancel = action("button", "Cancel the job", trouble, async () => {
    const isSure =
      job.status === "queued" ||
      (await confirm(
        trouble,
        "Discard this training?",
        "The job ends at once, with no model.",
        "Discard",
        "Keep training",
      ));
    if (isSure) await post(`v1/jobs/${job.id}/cancel`);
  });
  return [edit, job.status === "running" && stop, cancel];
}

function stateOf({ job, history }) {
  const { status, progress, result } = job;
  const step = isSearch(job) ? "trial" : "iteration";
  const steps = (iteration) => count(isSearch(job) ? history.length : iteration, step);
  if (result) {
    // Each network of a blend ends for a reason of its own, unless the whole job was cut short.
    const isCutShort = ["stopped", "max_seconds"].includes(result.stop_reason);
    const isBlend = job.spec.model.type === "blend";
    return [
      `${result.iterations ? `${steps(result.iterations)} in ` : ""}${duration(result.seconds)}.`,
      isBlend && "Each stretch of the curve is a network that was tried.",
      (isCutShort || !isBlend) && whyItEnded(job),
      sharesOf(result),
      !isSearch(job) && keptPoint({ job, history }) && "The legend gives the kept weights.",
    ]
      .filter(Boolean)
      .join(" ");
  }
  if (status !== "running" || !progress) return null;
  const stage = isSearch(job) ? "Searching" : words(progress.stage);
  return `${stage}: ${steps(progress.iteration)} in ${duration(history.at(-1)?.seconds ?? 0)}`;
}

function learningCurves(isOfTrials) {
  let plot;
  const node = region((status, lines) => {
    plot =
      lines.length > 0 &&
      curves(lines, {
        along: "iteration",
        xLabel: isOfTrials ? "Trial" : "Iteration",
        yLabel: "Cost",
        height: 320,
      });
    return plot || withoutCurve(status);
  });
  const show = node.show;
  node.show = ({ job, history }) => {
    const lines = (isOfTrials ? SEARCH_LINES : LINES).filter(({ measure }) =>
      history.some((point) => point[measure] > 0),
    );
    show(lines.length ? null : job.status, lines);
    if (plot)
      plot.show(
        lines.map(() => history),
        lines.map(() => keptPoint({ job, history })),
      );
  };
  return node;
}

function withoutCurve(status) {
  if (status === "running") return loading("Training…");
  if (status !== "queued") return empty("This job has no curve to show.");
  return deferred(async () => {
    const { items } = await get("v1/workers?limit=1");
    return items.length
      ? loading("Waiting for a free training slot…")
      : empty(prose("No worker is running yet. The job starts when one does: `netfit worker`."));
  });
}
