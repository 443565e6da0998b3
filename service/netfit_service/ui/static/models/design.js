// The form that finds the best inputs of a regression model, or the runs to make next.

import { compute } from "../api.js";
import { fill, h } from "../dom.js";
import { number, toSpread, typedNumber, wholePercent } from "../format.js";
import { remembered } from "../memory.js";
import { mayManage } from "../rights.js";
import {
  attempt,
  disclosure,
  field,
  form,
  select,
  textInput,
  tickBox,
} from "../widgets/controls.js";
import { linksTo, markFaults } from "../widgets/faults.js";
import { card } from "../widgets/sections.js";
import { loading, warnings } from "../widgets/states.js";
import { table } from "../widgets/table.js";
import { formatFor } from "./predict.js";
import { addResults, runDownloads } from "./runs.js";

const GOALS = [
  ["", "No goal"],
  ["minimize", "Minimise"],
  ["maximize", "Maximise"],
  ["match", "Match a value"],
];
const SUCCESS = {
  title: "Chance of success",
  kind: "number",
  cell: (item) => wholePercent(item.probability_of_success),
};

export function design(model, job, dataset, signal) {
  const targets = model.targets.map((name, at) => targetRow(name, at, model.max_interval));
  const inputs = model.features.map(inputRow);
  const count = textInput({ value: 3, "data-field": "count" });
  const seconds = textInput({ value: 10, "data-field": "max_seconds" });
  const keepsSums = h("input", { type: "checkbox", checked: true, "data-field": "keep_relations" });
  const result = h("div.stack");
  const named = (rows, read) =>
    Object.fromEntries(rows.map((row) => [row.name, read(row)]).filter(([, one]) => one != null));
  const aiming = (goal) => targets.filter((row) => row.goal() === goal);
  async function ask(route) {
    const path = `v1/models/${model.id}/${route}`;
    const request = {
      minimize: aiming("minimize").map(({ name }) => name),
      maximize: aiming("maximize").map(({ name }) => name),
      match: named(aiming("match"), (row) => row.wanted()),
      constraints: named(targets, (row) => row.constraint()),
      inputs: named(inputs, (row) => row.domain()),
      count: typed(count),
      max_seconds: typed(seconds),
      keep_relations: keepsSums.checked,
    };
    markFaults(controls);
    fill(result, loading(`Searching, for up to ${seconds.value} seconds…`));
    const answer = await compute(path, request).catch((error) => {
      markFaults(controls, error.errors);
      throw error;
    });
    const numbered = (notice) => ({ ...notice, rows: notice.rows?.map((row) => row + 1) });
    fill(
      result,
      warnings(answer.warnings.map(numbered), fields, "Item"),
      items(model, answer),
      answer.items.length > 0 && runDownloads(model, path, request),
    );
  }
  const find = h("button.primary", "Find the best");
  const suggest = h(
    "button",
    { type: "button", onclick: () => search(suggest, "suggest") },
    "Suggest runs",
  );
  const search = (button, route) => attempt(button, result, () => ask(route), fields);
  const limits = disclosure("Limit the inputs", null, [
    inputs.map(({ node }) => node),
    tickBox("Keep the sums that never varied in training", keepsSums),
  ]);
  limits.firstChild.dataset.field = "inputs";
  const controls = form(
    () => search(find, "optimize"),
    targets.map(({ node }) => node),
    limits,
    h("div.fields", field("How many", count), field("Seconds to search", seconds)),
    h("div.row", find, mayManage() && suggest),
  );
  const fields = linksTo(controls);
  controls
    .querySelectorAll("input, select")
    .forEach((one, at) => remembered(`design ${model.id} ${at}`, one));
  for (const { showWanted } of targets) showWanted();
  return card(
    "Design",
    { note: "An input without bounds ranges over what training saw. Equal bounds fix it." },
    controls,
    result,
    dataset && addResults(model, job, dataset, signal),
  );
}

const typed = (control) => (control.value.trim() ? typedNumber(control.value.trim()) : undefined);

function targetRow(name, at, hasInterval) {
  const [wanted, min, max] = [
    `match.${name}`,
    `constraints.${name}.min`,
    `constraints.${name}.max`,
  ].map((path) => textInput({ "data-field": path }));
  const wantedField = field(`Wanted ${name}`, wanted);
  const goal = select(GOALS, {
    value: at ? "" : "minimize",
    "data-field": "minimize",
    onchange: showWanted,
  });
  function showWanted() {
    wantedField.hidden = goal.value !== "match";
  }
  const safe = h("input", { type: "checkbox", "data-field": `constraints.${name}.safe` });
  return {
    name,
    node: h(
      "div.fields",
      field(`Goal for ${name}`, goal),
      wantedField,
      field(`Minimum ${name}`, min),
      field(`Maximum ${name}`, max),
      hasInterval ? tickBox("Hold its interval within them", safe) : null,
    ),
    showWanted,
    goal: () => goal.value,
    wanted: () => typed(wanted) ?? "",
    constraint: () =>
      (typed(min) ?? typed(max)) === undefined
        ? null
        : { min: typed(min), max: typed(max), safe: safe.checked },
  };
}

function inputRow({ name, type, categories, min: low, max: high, whole }) {
  if (categories) {
    const choice = select([...categories.entries()], {
      multiple: true,
      "data-field": `inputs.${name}`,
    });
    const chosen = () => [...choice.selectedOptions].map(({ index }) => categories[index]);
    return {
      name,
      node: h("div.fields", field(`Allowed ${name}`, choice, "With none chosen, all are.")),
      domain: () => (chosen().length ? chosen() : null),
    };
  }
  if (type === "categorical") {
    const label = textInput({ "data-field": `inputs.${name}` });
    const node = h("div.fields", field(name, label, "Left empty, it counts as missing."));
    return { name, node, domain: () => [label.value.trim() || null] };
  }
  const [min, max] = Object.entries({ min: low, max: high }).map(([end, value]) =>
    textInput({ placeholder: shown(value, high - low), "data-field": `inputs.${name}.${end}` }),
  );
  const integer = h("input", {
    type: "checkbox",
    checked: whole,
    "data-field": `inputs.${name}.integer`,
  });
  return {
    name,
    node: h(
      "div.fields",
      field(`Minimum ${name}`, min),
      field(`Maximum ${name}`, max),
      type === "numeric" && tickBox("Whole numbers", integer),
    ),
    domain: () => ({ min: typed(min), max: typed(max), integer: integer.checked }),
  };
}

const shown = (value, spread) => (typeof value === "string" ? value : toSpread(spread)(value));

function items(model, { items: found, nearest_miss: miss }) {
  const { features, targets } = model;
  const predicted =
    (name) =>
    ({ predictions, lower, upper }) => {
      const format = formatFor(model, name, lower?.[name], upper?.[name]);
      return [
        format(predictions[name]),
        lower && h("p.hint", `${format(lower[name])} to ${format(upper[name])}`),
      ];
    };
  const mayFail = found.some((item) => (item.probability_of_success ?? 1) < 1);
  const columns = [
    { title: "Item", kind: "number", cell: (item) => Math.max(found.indexOf(item), 0) + 1 },
    ...features.map(({ name, min, max }) => ({
      title: name,
      cell: (item) => shown(item.inputs[name], max - min),
    })),
    ...targets.map((name) => ({ title: name, kind: "number", cell: predicted(name) })),
    { title: "Novelty", kind: "number", cell: (item) => number(item.novelty) },
    ...(mayFail ? [SUCCESS] : []),
  ];
  if (miss) return [h("p.hint", "The nearest miss"), table("Nearest miss", columns, [miss])];
  return found.length > 0 && table("Designs", columns, found);
}
