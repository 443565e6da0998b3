import { get, ifThere, url } from "../api.js";
import { h } from "../dom.js";
import { moment, number } from "../format.js";
import { mayManage } from "../rights.js";
import { liveList } from "../widgets/list.js";
import { heading, tagBadges } from "../widgets/sections.js";
import { empty } from "../widgets/states.js";
import { holderOf } from "./family.js";
import { headline } from "./scores.js";

export const referenceTo = ({ name, version }) => `${name}@${version}`;

export const badgesOf = ({ name, aliases, tags, isServed }) => [
  isServed && h("a.badge.succeeded", { href: `#/models/${name}` }, `served as ${name}`),
  aliases
    .filter((alias) => alias !== "default")
    .map((alias) => h("a.badge.alias", { href: `#/models/${name}@${alias}` }, alias)),
  tagBadges(tags),
];

/** A name's served version may lie beyond the pages that were read, and is then asked for. */
async function markServed(models) {
  for (const [name, versions] of Map.groupBy(models, (model) => model.name)) {
    const served = holderOf("default", versions) ?? (await ifThere(get(url`v1/models/${name}`)));
    for (const model of versions) model.isServed = model.id === served?.id;
  }
}

const COLUMNS = [
  {
    title: "Model",
    cell: (model) =>
      h("div.row", h("a", { href: `#/models/${model.id}` }, referenceTo(model)), badgesOf(model)),
  },
  { title: "Predicts", kind: "named", cell: ({ targets }) => targets.join(", ") },
  { title: "Score", kind: "number", cell: ({ metrics }) => headline(metrics) },
  {
    title: "Parameters",
    kind: "number minor",
    cell: ({ parameters }) => number(parameters.nonzero),
  },
  { title: "Created", kind: "number minor", cell: (model) => moment(model.created_at) },
];

export async function modelList({ signal }) {
  const advice = mayManage() && [
    h("a", { href: "#/datasets" }, "Choose a dataset"),
    " and train one.",
  ];
  const none = empty("No models yet. ", advice);
  const facts = [
    mayManage()
      ? "Each job that succeeds adds a version to its name, which is served unless it is worse."
      : "Your key is for predictions: open a model to try it.",
  ];
  return [
    heading("Models", { facts }),
    await liveList("Models", COLUMNS, "v1/models?brief=true&", {
      none,
      isGrouped: true,
      annotate: markServed,
      signal,
    }),
  ];
}
