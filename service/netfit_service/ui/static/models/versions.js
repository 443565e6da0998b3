// The versions of a model's name, and how two of them do on the same rows.

import { compute } from "../api.js";
import { datasetLabel, datasetsFor } from "../datasets/fitting.js";
import { fill, h } from "../dom.js";
import { count, moment, words } from "../format.js";
import { mayManage } from "../rights.js";
import { action, field, select } from "../widgets/controls.js";
import { card, figures } from "../widgets/sections.js";
import { deferred, empty, warnings } from "../widgets/states.js";
import { table } from "../widgets/table.js";
import { badgesOf, referenceTo } from "./list.js";
import { headline, shownScore, standardError } from "./scores.js";

export function versions(model, family) {
  const link = (one) =>
    one.id === model.id
      ? h("strong", `Version ${one.version}, this one`)
      : h("a", { href: `#/models/${one.id}` }, `Version ${one.version}`);
  const columns = [
    { title: "Version", cell: (one) => h("div.row", link(one), badgesOf(one)) },
    {
      title: "Score",
      kind: "number",
      cell: ({ metrics }) => headline(metrics, { withError: true }),
    },
    { title: "Inputs", kind: "number minor", cell: ({ features }) => features.length },
    { title: "Created", kind: "number minor", cell: (one) => moment(one.created_at) },
  ];
  const contest = h("details", h("summary", "Compare with another version on the same rows"));
  contest.addEventListener(
    "toggle",
    () => contest.append(deferred(() => comparer(model, family))),
    { once: true },
  );
  return card(
    "Versions",
    { note: "Each was scored on the test rows of its own job." },
    family.view((all) => h("div.tall", table("Versions", columns, all))),
    family.view((all) => mayManage() && all.length > 1 && contest),
  );
}

async function comparer(model, family) {
  const datasets = await datasetsFor(model, model.targets);
  if (datasets.length === 0) return empty("Upload a dataset with this model's inputs and target.");
  let rival;
  const rivalField = family.view((all) => {
    const others = all.filter(({ id }) => id !== model.id);
    rival = select(
      others.map(({ id, version }) => [id, `Version ${version}`]),
      { value: rival?.value },
    );
    return field("Against", rival);
  });
  const rows = select(datasets.map((one) => [one.id, datasetLabel(one)]));
  const result = h("div.stack");
  const compare = action("button", "Compare", result, async () => {
    const body = { against: rival.value, dataset_id: rows.value };
    const found = await compute(`v1/models/${model.id}/compare`, body);
    const side = (key) => [
      referenceTo(found[key]),
      shownScore(found.metric, found[key].score),
      standardError(found.metric, found[key].metrics),
      found.better === key && "Better",
    ];
    fill(
      result,
      figures(["model", "against"].map(side)),
      h(
        "p.hint",
        `${words(found.metric)} on ${count(found.rows, "row")} of ${datasets[rows.selectedIndex].name}.`,
        found.better === null && " Neither version is clearly better.",
      ),
      warnings(found.warnings),
    );
  });
  return [h("div.launch", rivalField, field("On the rows of", rows), compare), result];
}
