import { h } from "../dom.js";
import { number, percent, words } from "../format.js";
import { card } from "../widgets/sections.js";
import { table } from "../widgets/table.js";
import { partsOf } from "./scores.js";

/** From the confusion matrix, which models of every release have. */
export function byClass({ classes, metrics }) {
  const [part] = partsOf(metrics);
  const { confusion } = metrics[part];
  const sum = (counts) => counts.reduce((a, b) => a + b);
  const share = (at, total) => percent(total ? confusion[at][at] / total : null);
  const columns = [
    { title: "Class", kind: "named", cell: (name) => String(name) },
    { title: "Rows", kind: "number minor", cell: (_, at) => number(sum(confusion[at])) },
    {
      title: "Precision",
      kind: "number",
      cell: (_, at) => share(at, sum(confusion.map((row) => row[at]))),
    },
    { title: "Recall", kind: "number", cell: (_, at) => share(at, sum(confusion[at])) },
  ];
  const note = `On ${words(part).toLowerCase()} rows. Precision is how often the model is right when it says a class, and recall how much of the class it finds.`;
  return card("By class", { note }, h("div.tall", table("Scores by class", columns, classes)));
}
