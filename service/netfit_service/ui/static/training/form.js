// The form that submits a job. A dry run after each change shows what the service would do.

import { post } from "../api.js";
import { fill, h } from "../dom.js";
import { count, words } from "../format.js";
import { methodOf, networkOf, remarksOn } from "../jobs/describe.js";
import { attempt, field, form, select } from "../widgets/controls.js";
import { deferred } from "../widgets/states.js";
import { jobOptions } from "./options.js";

const MODELS = [
  ["", "Chosen for the table"],
  ...["blend", "mlp", "rbf", "wide"].map((type) => [type, words(type)]),
  ["auto", "Search for the best"],
];

export async function submitJob(body, signal) {
  const job = await post("v1/jobs", body);
  if (!signal.aborted) location.hash = `#/jobs/${job.id}`;
}

export function trainingForm(dataset, signal) {
  const names = dataset.columns.map(({ name }) => name);
  const likeliest = dataset.columns.findLast(
    ({ type, distinct }) => ["numeric", "categorical"].includes(type) && distinct > 1,
  );
  const target = select(
    names.map((name) => [name, name]),
    { value: likeliest?.name },
  );
  const model = select(MODELS, { onchange: () => options?.showModel(model.value) });
  const boxes = new Map(
    names.map((name) => [name, h("input", { type: "checkbox", onchange: chooseInputs })]),
  );
  // Until a box is touched, the service chooses the inputs.
  let hasChosenInputs = false;
  let optionalInputs = [];
  let options;

  function chooseInputs() {
    hasChosenInputs = true;
    plan.reload();
  }

  function body() {
    const { moreTargets = [], ...chosen } = options?.read() ?? {};
    const targets = [...new Set([target.value, ...moreTargets])];
    const features = names.filter((name) => boxes.get(name).checked && !targets.includes(name));
    // Listing the inputs would make dates required, which ticking some other box does not mean.
    const optional = optionalInputs.filter((name) => features.includes(name));
    return {
      dataset_id: dataset.id,
      target: targets.length > 1 ? targets : targets[0],
      ...(hasChosenInputs && { features }),
      ...chosen,
      ...(hasChosenInputs &&
        optional.length > 0 &&
        !chosen.optional_features && { optional_features: optional }),
      model: model.value ? { type: model.value, ...chosen.model } : undefined,
    };
  }

  const plan = deferred(async () => {
    const asked = body();
    const targets = new Set([asked.target].flat());
    for (const [name, box] of boxes) {
      box.disabled = targets.has(name);
      box.checked &&= !box.disabled;
    }
    const { spec } = await post("v1/jobs?dry_run=true", asked);
    if (!hasChosenInputs && JSON.stringify(asked) === JSON.stringify(body())) {
      const features = new Set(spec.features);
      optionalInputs = spec.optional_features ?? [];
      for (const [name, box] of boxes) box.checked = features.has(name);
    }
    const facts = [
      `${words(spec.task)} from ${count(spec.features.length, "input")}`,
      networkOf(spec),
      methodOf(spec),
      ...remarksOn(spec),
    ];
    return h(
      "p.facts",
      { role: "status" },
      facts.filter(Boolean).map((fact) => h("span", fact)),
    );
  });

  const more = h("details", h("summary", "Options"));
  const loadOptions = async () => {
    options = await jobOptions(dataset);
    options.showModel(model.value);
    return options.node;
  };
  more.addEventListener("toggle", () => more.append(deferred(loadOptions)), { once: true });

  const train = h("button.primary", "Train");
  const trouble = h("div.refusal");
  const node = form(
    () => attempt(train, trouble, () => submitJob(body(), signal)),
    h(
      "div.stack.sticky",
      h("div.launch", field("Column to predict", target), field("Model", model), train),
      trouble,
      plan,
    ),
    more,
  );
  node.addEventListener("change", () => {
    fill(trouble);
    plan.reload();
  });
  return { node, inputBox: (name) => boxes.get(name) };
}
