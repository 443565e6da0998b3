// The form that submits a job. A dry run after each change shows what the service would do.

import { get, post, url } from "../api.js";
import { fill, h } from "../dom.js";
import { count, words } from "../format.js";
import { methodOf, networkOf, remarksOn } from "../jobs/describe.js";
import { recall, remember } from "../memory.js";
import { servedVersion, versionsOf } from "../models/family.js";
import { attempt, disclosure, form } from "../widgets/controls.js";
import { markFaults, reveal } from "../widgets/faults.js";
import { facts } from "../widgets/sections.js";
import { deferred, warnings } from "../widgets/states.js";
import { inputChoice, ticksOf } from "./inputs.js";
import { pathsIn } from "./links.js";
import { jobOptions } from "./options.js";

export async function submitJob(body, signal) {
  const job = await post("v1/jobs", body);
  if (!signal.aborted) location.hash = `#/jobs/${job.id}`;
}

/** The last column that could be a target, unless it is mostly empty or mostly different labels. */
function likeliestTarget({ columns, rows }) {
  const possible = columns.filter(
    ({ type, distinct }) => ["numeric", "categorical"].includes(type) && distinct > 1,
  );
  const isLikely = ({ type, missing, distinct }) =>
    missing <= rows / 2 && (type === "numeric" || distinct <= (rows - missing) / 2);
  return (possible.findLast(isLikely) ?? possible.at(-1) ?? columns.at(-1)).name;
}

async function firstDraft(dataset, query) {
  const { request } = query.has("job")
    ? await get(url`v1/jobs/${query.get("job")}`)
    : { request: { target: likeliestTarget(dataset) } };
  const job = { ...request, ...JSON.parse(query.get("change")) };
  return { job, ticks: ticksOf(job, dataset), listed: job.features };
}

/** `fields` links to the controls of the whole view, some of which lie outside this form. */
export async function trainingForm(dataset, query, fields, signal) {
  const draft = recall("draft") ?? (await firstDraft(dataset, query));
  const options = jobOptions(dataset, draft.job);
  const inputs = inputChoice(dataset, draft.ticks, draft.listed, replan);
  const train = h("button.primary", "Train");
  const [trouble, planned, notices] = [h("div.refusal"), h("div.stack"), h("div")];
  const inForce = h("span.in-force");
  const node = form(
    () => attempt(train, trouble, submit, fields),
    h("div.stack.sticky", h("div.launch", options.main, train), trouble, planned),
    options.forecast,
    notices,
    disclosure("Options", inForce, options.others),
  );

  async function submit() {
    try {
      await submitJob(await inputs.complete(options.read()), signal);
    } catch (error) {
      markFaults(node, error.errors);
      if (error.errors?.[0]?.field) reveal(node, error.errors[0].field);
      throw error;
    }
  }

  async function dryRun(isLatest) {
    const job = options.read();
    inputs.show(job);
    fill(inForce, labelsOfOptions(job).join(", "));
    let answer;
    try {
      answer = await post("v1/jobs?dry_run=true", await inputs.complete(job));
    } catch (error) {
      if (isLatest()) markFaults(node, error.errors);
      if (isLatest()) fill(notices);
      throw error;
    }
    const { spec } = answer;
    const served = servedVersion(await versionsOf(spec.name));
    if (!isLatest()) return null;
    markFaults(node);
    inputs.show(job, spec);
    fill(notices, warnings(answer.warnings, fields));
    const line = facts([
      `${words(spec.task)} from ${count(spec.features.length, "input")}`,
      networkOf(spec),
      methodOf(spec),
      ...remarksOn(spec),
      `Named ${spec.name}`,
    ]);
    line.role = "status";
    return [line, served && h("p.hint", succession(spec.name, served, job.promote))];
  }
  const plan = deferred(dryRun, fields);
  fill(planned, plan);

  const keep = () => remember("draft", { ...draft, job: options.read(), ticks: inputs.ticks() });
  function replan() {
    fill(trouble);
    plan.reload();
    keep();
  }
  node.addEventListener("input", keep);
  node.addEventListener("change", replan);
  return { node, inputBox: inputs.box };
}

/** What becomes of the version that the name serves now. */
function succession(name, served, promote) {
  const isForced = promote?.alias === "default" && promote.force;
  const outcome =
    served.aliases.includes("default") && !isForced
      ? "takes its place, unless it is worse or needs new inputs"
      : "takes its place with no comparison";
  return `Callers of ${name} now get version ${served.version}. The new version ${outcome}.`;
}

function labelsOfOptions({ dataset_id, target, model, forecast, ...job }) {
  const paths = pathsIn({ ...job, model: { ...model, type: undefined } });
  const labels = paths.map((path) => words(path.replace(/\.type$/, "").split(".")[0]));
  return [...new Set(labels), ...([target].flat().length > 1 ? ["More targets"] : [])];
}
