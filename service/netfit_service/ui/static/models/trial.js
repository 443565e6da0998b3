// The form that tries a prediction.

import { fill, h } from "../dom.js";
import { roughly, smallPercent, wholePercent } from "../format.js";
import { recall, remember } from "../memory.js";
import { bars } from "../widgets/bars.js";
import { codeBlock, form, select } from "../widgets/controls.js";
import { linksTo, markFaults } from "../widgets/faults.js";
import { card, figures } from "../widgets/sections.js";
import { deferred, warnings } from "../widgets/states.js";
import { servedVersion } from "./family.js";
import { input } from "./inputs.js";
import { referenceTo } from "./list.js";
import { curlLine, formatFor, intervalOf, outputOf, predict } from "./predict.js";
import { reasons } from "./reasons.js";

const CLASSES_LISTED = 5;

/**
 * `opened` is the reference that led here. `onAnswered` hears of each row of values that the model
 * has accepted, and of its answer.
 */
export function trial(model, { start, opened, family, onAnswered }) {
  // An alias in the address may since have moved to a version with other inputs.
  const memory = `row of ${model.id}`;
  const inputs = model.features.map((feature, at) => input(feature, (recall(memory) ?? start)[at]));
  const read = () => inputs.map((one) => one.read());
  const instancesOf = (row) => [
    Object.fromEntries(model.features.map(({ name }, at) => [name, row[at]])),
  ];
  const values = form(
    async () => {
      await result.reload();
      result.scrollIntoView({ block: "nearest" });
    },
    h(
      "div.fields.tall",
      inputs.map(({ node }) => node),
    ),
    h("div.row", h("button.primary", "Predict")),
  );

  const command = codeBlock("The same with curl");
  let reference;
  const showCommand = () => command.show(curlLine(model, reference.value, instancesOf(read())));
  const references = family.view((versions) => {
    const choices = referencesTo(model, opened, versions).map((one) => [one, one]);
    reference = select(choices, { "aria-label": "Name to call", onchange: showCommand });
    reference.hidden = choices.length < 2;
    showCommand();
    return reference;
  });

  const why = h("div");
  const result = deferred(async (isLatest) => {
    const row = read();
    const answer = await predict(model, instancesOf(row)).catch((error) => {
      // There is one row, so its columns are the fields of this form.
      error.errors = error.errors?.map(({ field, column = field, message }) => ({
        field: column,
        message,
      }));
      if (isLatest()) markFaults(values, error.errors);
      if (isLatest()) fill(why);
      throw error;
    });
    if (!isLatest()) return null;
    markFaults(values);
    onAnswered(row, answer);
    fill(
      why,
      deferred(() => reasons(model, instancesOf(row), answer.predictions[0])),
    );
    const notices = answer.warnings.map(({ column, message }) => ({ column, message }));
    const isUnfamiliar = answer.warnings.some(({ code }) => code === "unfamiliar");
    return [
      isUnfamiliar &&
        h("p", h("span.badge.unfamiliar", `Unfamiliar row: novelty ${roughly(answer.novelty[0])}`)),
      model.classes ? classAnswer(model, answer) : numberAnswer(model, answer),
      warnings(notices),
    ];
  }, linksTo(values));
  values.addEventListener("change", result.reload);
  values.addEventListener("input", () => {
    remember(memory, read());
    showCommand();
  });
  return card(
    "Try a prediction",
    { note: "An empty field is a missing value." },
    h(
      "div.trial",
      values,
      h("div.answer.stack", h("div", { role: "status", "aria-label": "Prediction" }, result), why),
      h("div.stack", h("div.row", references), command),
    ),
  );
}

/** The names that reach this version now: the one that was `opened` first, then its aliases. */
function referencesTo(model, opened, versions) {
  const { aliases } = versions.find(({ id }) => id === model.id) ?? model;
  const named = aliases.filter((one) => one !== "default").map((one) => `${model.name}@${one}`);
  if (servedVersion(versions)?.id === model.id) named.push(model.name);
  named.push(referenceTo(model));
  return named.toSorted((a, b) => (b === opened) - (a === opened));
}

function numberAnswer(model, answer) {
  return model.targets.map((target, at) => {
    const { values, lower, upper } = outputOf(model, answer, at);
    const shown = formatFor(model, target, lower?.[0], upper?.[0]);
    const interval =
      lower &&
      `${wholePercent(intervalOf(model))} interval: ${shown(lower[0])} to ${shown(upper[0])}`;
    return h("div", figures([[target, shown(values[0])]]), interval && h("p.hint", interval));
  });
}

function classAnswer(model, { predictions, probabilities, sets }) {
  const { targets, classes, decision } = model;
  const ranked = classes
    .map((name, at) => [name, probabilities[0][at]])
    .sort((a, b) => b[1] - a[1]);
  return [
    h(
      "div",
      figures([[targets[0], String(predictions[0])]]),
      decision &&
        h("p.hint", `Threshold for ${decision.positive}: ${smallPercent(decision.threshold)}`),
      sets && h("p.hint", setInWords(model, sets[0], predictions[0])),
    ),
    bars("Probabilities", ranked.slice(0, CLASSES_LISTED)),
  ];
}

function setInWords(model, set, predicted) {
  const coverage = wholePercent(intervalOf(model));
  return [
    `${coverage} set: ${set.join(", ")}. Such sets hold the true class for ${coverage} of rows.`,
    model.decision &&
      !set.includes(predicted) &&
      ` The answer is ${predicted} all the same, because it follows the threshold and not the likeliest class.`,
  ];
}
