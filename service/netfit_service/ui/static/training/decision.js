// The editor for a job's decision: a class, and one way to choose its threshold.

import { typedNumber } from "../format.js";
import { select, textInput } from "../widgets/controls.js";
import { jobField } from "./labels.js";

const AIMS = [
  ["", "The likeliest class"],
  ["costs", "The least cost"],
  ["recall", "A recall to reach"],
  ["precision", "A precision to reach"],
  ["maximize", "The best F1"],
  ["threshold", "A given threshold"],
];

export function decisionEditor(given) {
  const text = (value) => textInput({ value: value?.toString() });
  const field = (name, ...rest) => jobField(`decision.${name}`, ...rest);
  const positive = text(given?.positive);
  const alarm = text(given?.costs?.false_positive ?? 1);
  const miss = text(given?.costs?.false_negative ?? 1);
  const shares = Object.fromEntries(
    ["recall", "precision", "threshold"].map((name) => [name, text(given?.[name])]),
  );
  const aim = select(AIMS, {
    value: AIMS.find(([name]) => given?.[name] != null)?.[0],
    oninput: update,
  });
  const classField = field("positive", positive, "The one to find, as the table spells it.");
  const fields = [
    ["costs", field("costs.false_positive", alarm)],
    ["costs", field("costs.false_negative", miss)],
    ["recall", field("recall", shares.recall, "The share of its rows to find, such as 0.8.")],
    ["precision", field("precision", shares.precision, "The share of alarms that are right.")],
    ["threshold", field("threshold", shares.threshold, "From 0 to 1.")],
  ];
  function update() {
    classField.hidden = !aim.value;
    for (const [name, node] of fields) node.hidden = name !== aim.value;
  }
  update();

  const typed = (control) => typedNumber(control.value.trim());
  function wanted() {
    if (aim.value === "costs") return { false_positive: typed(alarm), false_negative: typed(miss) };
    return aim.value === "maximize" ? "f1" : typed(shares[aim.value]);
  }
  return {
    node: [
      jobField("decision", aim, "For a classifier."),
      classField,
      fields.map(([, node]) => node),
    ],
    read: () =>
      aim.value ? { positive: positive.value.trim(), [aim.value]: wanted() } : undefined,
  };
}
