import { h } from "../dom.js";
import { duration, number, percent, words } from "../format.js";
import { submitJob } from "../training/form.js";
import { bar } from "../widgets/bars.js";
import { action } from "../widgets/controls.js";
import { card } from "../widgets/sections.js";
import { table } from "../widgets/table.js";
import { networkCell } from "./describe.js";

/** `show(rows)` follows a search that is under way. */
export function leaderboard(metric, datasetId, signal) {
  const trouble = h("div");
  const trainAlone = ({ spec }) =>
    action("button.small", "Train alone", trouble, () =>
      submitJob({ dataset_id: datasetId, ...spec }, signal),
    );
  const columns = [
    { title: "Rank", kind: "muted minor", cell: (_, at) => at + 1 },
    { title: "Network", cell: networkCell },
    { title: words(metric), kind: "number", cell: ({ score }) => number(score) },
    { title: "Time", kind: "number minor", cell: ({ seconds }) => duration(seconds) },
    {
      title: "Share",
      kind: "number",
      cell: ({ share }) => (share ? h("div.share", bar(share), percent(share)) : "–"),
    },
    { title: h("span.unseen", "Action"), kind: "number", cell: trainAlone },
  ];
  const note =
    "The best candidates, by their held-out error. A share is a weight in the blended model.";
  const rows = table("Leaderboard", columns, [], ({ spec }) => JSON.stringify(spec));
  const node = card("Leaderboard", { note }, trouble, h("div.tall", rows));
  return Object.assign(node, { show: rows.show });
}
