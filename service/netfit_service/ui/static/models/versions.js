// The versions of a model's name, and how two of them do on the same rows.

import { compute, listed, url } from "../api.js";
import { datasetsFor } from "../datasets/fitting.js";
import { fill, h, region } from "../dom.js";
import { count, moment, words } from "../format.js";
import { mayManage } from "../rights.js";
import { action, field, select } from "../widgets/controls.js";
import { card, figures } from "../widgets/sections.js";
import { deferred, empty, warnings } from "../widgets/states.js";
import { table } from "../widgets/table.js";
import { badgesOf, referenceTo } from "./list.js";
import { headline, shownScore } from "./scores.js";

/** `view(render)` makes a part that shows the versions, and follows each `refresh()`. */
export async function modelFamily({ name }) {
  const views = [];
  const family = {
    async refresh() {
      family.versions = (await listed(url`v1/models?name=${name}&brief=true&limit=1000`)).items;
      for (const view of views) view.show(family.versions);
    },
    view(render) {
      const node = region(render);
      views.push(node);
      node.show(family.versions);
      return node;
    },
  };
  await family.refresh();
  return family;
}

export function versions(model, family) {
  const others = family.versions.filter(({ id }) => id !== model.id);
  if (others.length === 0) return null;
  const link = (one) =>
    one.id === model.id
      ? h("strong", `Version ${one.version}, this one`)
      : h("a", { href: `#/models/${one.id}` }, `Version ${one.version}`);
  const columns = [
    { title: "Version", cell: (one) => h("div.row", link(one), badgesOf(one)) },
    { title: "Score", kind: "number", cell: ({ metrics }) => headline(metrics) },
    { title: "Inputs", kind: "number minor", cell: ({ features }) => features.length },
    { title: "Created", kind: "number minor", cell: (one) => moment(one.created_at) },
  ];
  const contest = h("details", h("summary", "Compare with another version on the same rows"));
  contest.addEventListener(
    "toggle",
    () => contest.append(deferred(() => comparer(model, others))),
    { once: true },
  );
  return card(
    "Versions",
    { note: "Each was scored on the test rows of its own job." },
    family.view((all) => h("div.tall", table("Versions", columns, all))),
    mayManage() && contest,
  );
}

async function comparer(model, others) {
  const datasets = await datasetsFor(model, model.targets);
  if (datasets.length === 0) return empty("Upload a dataset with this model's inputs and target.");
  const rival = select(others.map(({ id, version }) => [id, `Version ${version}`]));
  const rows = select(datasets.map(({ id, name }) => [id, name]));
  const result = h("div.stack");
  const compare = action("button", "Compare", result, async () => {
    const body = { against: rival.value, dataset_id: rows.value };
    const found = await compute(`v1/models/${model.id}/compare`, body);
    const side = (key) => [
      referenceTo(found[key]),
      shownScore(found.metric, found[key].score),
      found.better === key && "Better",
    ];
    fill(
      result,
      figures(["model", "against"].map(side)),
      h(
        "p.hint",
        `${words(found.metric)} on ${count(found.rows, "row")} of ${rows.selectedOptions[0].text}.`,
      ),
      warnings(found.warnings),
    );
  });
  return [h("div.launch", field("Against", rival), field("On the rows of", rows), compare), result];
}
