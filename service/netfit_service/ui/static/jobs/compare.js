import { ifThere } from "../api.js";
import { h, region } from "../dom.js";
import { count, duration, number, words } from "../format.js";
import { remembered } from "../memory.js";
import { headline } from "../models/scores.js";
import { curves } from "../plots/curves.js";
import { poll } from "../poll.js";
import { select } from "../widgets/controls.js";
import { card, heading } from "../widgets/sections.js";
import { empty, warnings } from "../widgets/states.js";
import { table } from "../widgets/table.js";
import { isActive, isSearch, methodOf, networkCell, networkOf, statusBadge } from "./describe.js";
import { keptPoint, readJob } from "./follow.js";

// As many as the theme has colours.
export const MOST_COMPARED = 8;

const MEASURES = [
  ["cost", "Training cost"],
  ["validation_cost", "Validation cost"],
  ["gradient_norm", "Gradient norm"],
];
const AXES = [
  ["iteration", "By iteration"],
  ["seconds", "By time"],
];
const nameOf = ({ name, result }, at) => `${at + 1}. ${name}${result ? `@${result.version}` : ""}`;
const COLUMNS = [
  {
    title: "Job",
    cell: (job, at) =>
      h(
        "div.check",
        h("span.swatch", { style: { background: `var(--series-${at + 1})` } }),
        h("a", { href: `#/jobs/${job.id}` }, nameOf(job, at)),
      ),
  },
  { title: "Status", kind: "minor", cell: ({ status }) => statusBadge(status) },
  { title: "Network", cell: networkCell },
  {
    title: "Score",
    kind: "number",
    cell: ({ result }) => headline(result?.metrics, { withError: true }),
  },
  { title: "Iterations", kind: "number minor", cell: ({ result }) => number(result?.iterations) },
  { title: "Time", kind: "number minor", cell: ({ result }) => duration(result?.seconds) },
];

// What must be equal for jobs to have the same problem, the same unit of cost, the same test rows.
const problemOf = ({ spec }) => [spec.dataset_id, [spec.target].flat(), spec.task];
const costOf = (job) => {
  const { target, transforms, loss, huber_delta, scaling, sample_weight, class_weight, model } =
    job.spec;
  const treatments = [target].flat().map((name) => transforms?.[name] ?? "none");
  const output = [model.output_activation, model.target_encoding].filter((one) =>
    ["logistic", "tanh_half", "binary"].includes(one),
  );
  const weights = [sample_weight, class_weight];
  return [problemOf(job), isSearch(job), loss, huber_delta, scaling, treatments, output, weights];
};
const testRowsOf = ({ spec: { split, seed, model } }) => [
  { ...split, refit: null },
  split.by !== "order" && !split.by?.time && seed,
  // With no test rows set aside, a blend is tested on its folds.
  !split.test && model.type,
];
const inputsOf = ({ spec }) => spec.features.toSorted();
const differ = (jobs, aspect) => new Set(jobs.map((job) => JSON.stringify(aspect(job)))).size > 1;

export async function comparison({ query, signal }) {
  const ids = [...new Set(query.getAll("job"))].slice(0, MOST_COMPARED);
  const allThere = async (reads) => (await Promise.all(reads.map(ifThere))).filter(Boolean);
  let runs = await allThere(ids.map((id) => readJob(id)));
  if (runs.length === 0) {
    return [
      heading("Comparison"),
      empty("Tick some ", h("a", { href: "#/jobs" }, "jobs"), " to compare."),
    ];
  }
  const measure = remembered(
    "measure",
    select(MEASURES, { "aria-label": "Measure", onchange: update }),
  );
  const along = remembered("along", select(AXES, { "aria-label": "Axis", onchange: update }));
  const trouble = h("div");
  const summary = table("Compared jobs", COLUMNS, [], ({ id }) => id);
  const notices = region((messages) => warnings(messages.map((message) => ({ message }))));
  let plots;
  const frame = region((groups, along) => {
    const yLabel = measure.selectedOptions[0].text;
    const height = groups.length > 1 ? 240 : 360;
    plots = groups.map((lines) => curves(lines, { along, xLabel: words(along), yLabel, height }));
    return plots;
  });

  function update() {
    const jobs = runs.map(({ job }) => job);
    const lines = jobs.map((job, at) => ({
      at,
      label: labelOf(job, at, jobs),
      measure: measure.value,
    }));
    const groups = [...Map.groupBy(lines, ({ at }) => JSON.stringify(costOf(jobs[at]))).values()];
    frame.show(groups, along.value);
    groups.forEach((group, index) => {
      const own = group.map(({ at }) => runs[at]);
      plots[index].show(
        own.map(({ history }) => history),
        own.map(keptPoint),
      );
    });
    summary.show(jobs);
    notices.show(caveats(jobs, ids.length - jobs.length));
  }
  async function refresh() {
    runs = await allThere(runs.map((run) => readJob(run.job.id, run)));
    update();
  }
  update();
  const milliseconds = () => (runs.some(({ job }) => isActive(job)) ? 1000 : 5000);
  poll(refresh, { signal, trouble, milliseconds });

  const note =
    "A training cost includes its job's own penalty. Of a single network that has ended, the legend gives the kept weights.";
  return [
    heading("Comparison"),
    trouble,
    notices,
    h("div.card.flush", summary),
    h("p.hint", "A score has ± one standard error. A gap within two of those may be chance."),
    card("Learning curves", { note, tools: [measure, along] }, frame),
  ];
}

/** Its name, and what sets it apart from the others. */
function labelOf(job, at, jobs) {
  const aspects = [
    ({ spec, result }) => networkOf(spec, result),
    ({ spec }) => methodOf(spec),
    ({ spec }) => `${words(spec.loss).toLowerCase()} loss`,
    ({ spec }) => `scaling ${spec.scaling}`,
    ({ spec }) => `seed ${spec.seed}`,
  ];
  const own = aspects.filter((aspect) => differ(jobs, aspect)).map((aspect) => aspect(job));
  return [nameOf(job, at), ...own].filter(Boolean).join(", ");
}

function caveats(jobs, deleted) {
  const isOneProblem = !differ(jobs, problemOf);
  return [
    deleted > 0 && `Left out: ${count(deleted, "deleted job")}.`,
    !isOneProblem &&
      "These jobs differ in their data or target, so their costs and scores do not compare.",
    isOneProblem &&
      differ(jobs, costOf) &&
      "These jobs differ in their loss, scaling or weights, so their costs are drawn apart. Go by their scores.",
    isOneProblem &&
      differ(jobs, testRowsOf) &&
      "These jobs differ in their split or seed, so their scores are of different test rows. A model's Versions compare on the same rows.",
    isOneProblem &&
      differ(jobs, inputsOf) &&
      `These jobs differ in their inputs. Not all of them use ${unsharedInputs(jobs).join(", ")}.`,
  ].filter(Boolean);
}

function unsharedInputs(jobs) {
  const isShared = (name) => jobs.every((job) => inputsOf(job).includes(name));
  return [...new Set(jobs.flatMap(inputsOf))]
    .filter((name) => !isShared(name))
    .map((name) => `'${name}'`);
}
