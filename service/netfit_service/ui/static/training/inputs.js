// Which columns are a job's inputs. Only the user's own ticks are kept. The service decides on the
// other columns, afresh for each target, weight and split.

import { post } from "../api.js";
import { h } from "../dom.js";

const targetsOf = ({ target }) => [target].flat();
const rolesOf = (job) => [...targetsOf(job), job.sample_weight, job.split?.by?.group];

/** The job without what it says about these columns, which have ceased to be its inputs. */
function withoutColumns(job, unticked) {
  const isKept = (name) => !unticked.includes(name) || rolesOf(job).includes(name);
  const byColumn = ["transforms", "warps", "monotone"]
    .filter((name) => job[name])
    .map((name) => [name, Object.entries(job[name]).filter(([column]) => isKept(column))])
    .map(([name, kept]) => [name, kept.length ? Object.fromEntries(kept) : undefined]);
  return { ...job, ...Object.fromEntries(byColumn), categorical: job.categorical?.filter(isKept) };
}

/** The ticks that a job's request stands for, as pairs of a column and whether it is an input. */
export function ticksOf(request, { columns }) {
  const { features, exclude } = request;
  const others = columns
    .map(({ name }) => name)
    .filter((name) => !features?.includes(name) && !rolesOf(request).includes(name));
  const unticked = features ? others : (exclude ?? []);
  return [
    ...(features ?? []).map((name) => [name, true]),
    ...unticked.map((name) => [name, false]),
  ];
}

/** `listed` are the features of the job that is being edited, if it named them. */
export function inputChoice(dataset, givenTicks, listed, onChange) {
  const ticks = new Map(givenTicks);
  const names = [...new Set([...(listed ?? []), ...dataset.columns.map(({ name }) => name)])];
  function box(name) {
    function onchange({ target }) {
      ticks.set(name, target.checked);
      onChange();
    }
    return h("input", { type: "checkbox", onchange });
  }
  const boxes = new Map(names.map((name) => [name, box(name)]));
  let usual = { features: [] };
  let roles;

  /** Shows the ticks as they stand for `job`, and the `spec` that the service made of it. */
  function show(job, spec) {
    for (const name of rolesOf(job)) if (roles && !roles.includes(name)) ticks.delete(name);
    roles = rolesOf(job);
    for (const [name, one] of boxes) {
      one.disabled = targetsOf(job).includes(name);
      one.checked =
        !one.disabled && (spec?.features.includes(name) ?? ticks.get(name) ?? one.checked);
    }
  }

  /** The job with its inputs. */
  async function complete(given) {
    const free = names.filter((name) => !targetsOf(given).includes(name));
    const unticked = free.filter((name) => ticks.get(name) === false);
    const job = withoutColumns(given, unticked);
    if (!free.some((name) => ticks.get(name)))
      return unticked.length ? { ...job, exclude: unticked } : job;
    const { dataset_id, target, task, categorical, sample_weight, split, forecast } = job;
    const plain = { dataset_id, target, task, categorical, sample_weight, split, forecast };
    // If that is refused, the job's own dry run will say why.
    usual = await post("v1/jobs?dry_run=true", plain).then(
      ({ spec }) => spec,
      (error) => (error.isPassing ? Promise.reject(error) : usual),
    );
    const features = free.filter((name) => ticks.get(name) ?? usual.features.includes(name));
    return { ...job, features };
  }

  return { show, complete, box: (name) => boxes.get(name), ticks: () => [...ticks] };
}
