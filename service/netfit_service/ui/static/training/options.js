// A job's options, laid out in groups. Their names, choices and hints come from the API's schema.

import { h } from "../dom.js";
import { words } from "../format.js";
import { schemas } from "../schemas.js";
import { field, select } from "../widgets/controls.js";
import { columnEditors, columnList } from "./columns.js";
import { decisionEditor } from "./decision.js";
import { editors, faithful } from "./editors.js";
import { forecastEditor } from "./forecast.js";
import { jobField } from "./labels.js";

const GROUPS = [
  "decision",
  "split",
  "optimizer",
  "regularizer",
  "stopping",
  "transforms",
  "monotone",
  "pruning",
  "promote",
];
// These have editors of their own.
const ELSEWHERE = [
  "dataset_id",
  "target",
  "features",
  "exclude",
  "categorical",
  "model",
  "forecast",
];
const MODELS = [
  ["", "Chosen for the table"],
  ...["blend", "linear", "mlp", "rbf", "wide"].map((type) => [type, words(type)]),
  ["auto", "Search for the best"],
];

/** The fields of the job `given`, but for its inputs: the two `main` ones, and the `others`. */
export function jobOptions(dataset, given) {
  const { editor, object, variants } = editors(schemas, {
    ...columnEditors(dataset),
    decision: decisionEditor,
  });
  const { properties } = schemas.JobRequest;

  const [first, ...more] = [given.target].flat();
  const target = select(
    dataset.columns.map(({ name }) => [name, name]),
    { value: first },
  );
  const moreTargets = columnList(dataset, more);
  function readTargets() {
    const names = [...new Set([target.value, ...(moreTargets.read() ?? [])])];
    return names.length > 1 ? names : names[0];
  }

  const networks = variants("model", properties.model, given.model);
  const model = select(MODELS, {
    value: networks.givenTag,
    oninput: () => networks.show(model.value),
  });
  networks.show(model.value);
  const readModel = () => (model.value ? { type: model.value, ...networks.read() } : undefined);

  const categorical = columnList(dataset, given.categorical);
  const groups = GROUPS.map((name) => [name, editor(name, properties[name], given[name])]);
  const general = object("", schemas.JobRequest, given, [...GROUPS, ...ELSEWHERE]);
  const forecast = forecastEditor(dataset, given.forecast);
  const parts = [
    ["forecast", forecast],
    ["target", faithful({ read: readTargets }, given.target)],
    ["model", faithful({ read: readModel }, given.model)],
    ["categorical", faithful(categorical, given.categorical)],
    ...groups,
  ];

  const group = (title, ...nodes) =>
    h("div.group", { role: "group", "aria-label": title }, h("h3", title), h("div.fields", nodes));
  return {
    main: [jobField("target", target), jobField("model", model)],
    forecast: forecast.node,
    others: [
      h(
        "p.hint",
        "What you leave empty is chosen for you. Write a list as ",
        h("code", "20, 10"),
        " and anything else as JSON, such as ",
        h("code", '{"rare": 5}'),
        ".",
      ),
      group("Network", networks.node),
      groups.map(([name, { node }]) => group(words(name), node)),
      group(
        "Columns",
        field("More targets", moreTargets.control, "Predict these too, with the same network."),
        jobField("categorical", categorical.control, "Numbers that are codes, not amounts."),
      ),
      group("General", general.node),
    ],
    read: () =>
      inLowerCase({
        dataset_id: dataset.id,
        ...general.read(),
        ...Object.fromEntries(parts.map(([name, { read }]) => [name, read()])),
      }),
  };
}

/** Names and aliases have no capitals, however they were typed. */
const inLowerCase = ({ name, promote, ...job }) => ({
  ...job,
  name: name?.toLowerCase(),
  promote: promote?.alias ? { ...promote, alias: promote.alias.toLowerCase() } : promote,
});
