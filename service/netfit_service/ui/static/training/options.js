// A job's options, laid out in groups. Their names, choices and hints come from the API's schema.

import { get } from "../api.js";
import { h } from "../dom.js";
import { words } from "../format.js";
import { field, select } from "../widgets/controls.js";
import { columnEditors } from "./columns.js";
import { editors } from "./editors.js";

const GROUPS = ["optimizer", "regularizer", "stopping", "split", "transforms", "pruning"];
// The rest of the page sets these.
const ELSEWHERE = ["dataset_id", "target", "features", "exclude", "categorical", "model"];

let schemas;

export async function jobOptions(dataset) {
  schemas ??= (await get("openapi.json")).components.schemas;
  const { editor, object, variants } = editors(schemas, columnEditors(dataset));
  const { properties } = schemas.JobRequest;

  const models = variants(properties.model);
  const groups = GROUPS.map((name) => [name, editor(name, properties[name])]);
  const general = object(schemas.JobRequest, [...GROUPS, ...ELSEWHERE]);
  const numeric = dataset.columns
    .filter(({ type }) => type === "numeric")
    .map(({ name }) => [name, name]);
  const [moreTargets, categorical] = [0, 1].map(() => select(numeric, { multiple: true, size: 4 }));
  const picked = (list) =>
    list.selectedIndex < 0 ? undefined : [...list.selectedOptions].map(({ value }) => value);

  const group = (title, ...nodes) =>
    h("div.group", { role: "group", "aria-label": title }, h("h3", title), h("div.fields", nodes));
  return {
    node: [
      h(
        "p.hint",
        "What you leave empty is chosen for you. Write a list as ",
        h("code", "20, 10"),
        " and anything else as JSON, such as ",
        h("code", '{"rare": 5}'),
        ".",
      ),
      group("Network", models.node),
      groups.map(([name, { node }]) => group(words(name), node)),
      group(
        "Columns",
        field("More targets", moreTargets, "Predict these too, with the same network."),
        field("Treat as labels", categorical, "Numbers that are codes, not amounts."),
      ),
      group("General", general.node),
    ],
    showModel: models.show,
    read: () => ({
      ...general.read(),
      ...Object.fromEntries(groups.map(([name, { read }]) => [name, read()])),
      model: models.read(),
      categorical: picked(categorical),
      moreTargets: picked(moreTargets),
    }),
  };
}
