// The form that tries a prediction.

import { fill, h } from "../dom.js";
import { quantity, roughly, wholePercent } from "../format.js";
import { bars } from "../widgets/bars.js";
import { codeBlock, form } from "../widgets/controls.js";
import { card, figures } from "../widgets/sections.js";
import { deferred, warnings } from "../widgets/states.js";
import { input } from "./inputs.js";
import { curlLine, intervalOf, outputOf, predict } from "./predict.js";

const CLASSES_LISTED = 5;

/** `onAnswered` hears of each row of values that the model has accepted, and of its answer. */
export function trial(model, start, onAnswered) {
  const inputs = model.features.map((feature, at) => input(feature, start[at]));
  const command = h("div");
  const read = () => inputs.map((one) => one.read());
  const result = deferred(async () => {
    const row = read();
    const instances = [Object.fromEntries(model.features.map(({ name }, at) => [name, row[at]]))];
    fill(command, codeBlock("The same with curl", curlLine(model, instances)));
    const answer = await predict(model, instances);
    if (JSON.stringify(row) === JSON.stringify(read())) onAnswered(row, answer);
    const notices = answer.warnings.map(({ column, message }) => ({ column, message }));
    const isUnfamiliar = answer.warnings.some(({ code }) => code === "unfamiliar");
    return [
      isUnfamiliar &&
        h("p", h("span.badge.unfamiliar", `Unfamiliar row: novelty ${roughly(answer.novelty[0])}`)),
      model.classes ? classAnswer(model, answer) : numberAnswer(model, answer),
      warnings(notices),
    ];
  });
  const values = form(
    result.reload,
    h(
      "div.fields.tall",
      inputs.map(({ node }) => node),
    ),
    h("div.row", h("button.primary", "Predict")),
  );
  values.addEventListener("change", result.reload);
  return card(
    "Try a prediction",
    { note: "An empty field is a missing value." },
    h("div.trial", values, h("div.answer", { role: "status", "aria-label": "Prediction" }, result)),
    command,
  );
}

function numberAnswer(model, answer) {
  return model.targets.map((target, at) => {
    const { values, lower, upper } = outputOf(model, answer, at);
    const interval =
      lower &&
      `${wholePercent(intervalOf(model))} interval: ${quantity(lower[0])} to ${quantity(upper[0])}`;
    return h("div", figures([[target, quantity(values[0])]]), interval && h("p.hint", interval));
  });
}

function classAnswer(model, { predictions, probabilities, sets }) {
  const { targets, classes } = model;
  const ranked = classes
    .map((name, at) => [name, probabilities[0][at]])
    .sort((a, b) => b[1] - a[1]);
  return [
    h(
      "div",
      figures([[targets[0], String(predictions[0])]]),
      sets && h("p.hint", `${wholePercent(intervalOf(model))} set: ${sets[0].join(", ")}`),
    ),
    bars("Probabilities", ranked.slice(0, CLASSES_LISTED)),
  ];
}
