// What it would mean to raise the alarm for a class from each probability on.

import { fill, h } from "../dom.js";
import { count, number, percent, smallPercent, typedNumber } from "../format.js";
import { recall, remember, remembered } from "../memory.js";
import { costCurve } from "../plots/costs.js";
import { formAddress } from "../training/links.js";
import { field, select, textInput } from "../widgets/controls.js";
import { card, figures } from "../widgets/sections.js";
import { deferred, empty, problem } from "../widgets/states.js";
import { heldOutRows, withoutDataset } from "./predictions.js";
import { partsOf } from "./scores.js";

const TITLE = "Thresholds";
const STEPS = 200;

export function thresholds(model, job, dataset) {
  if (!dataset) return card(TITLE, {}, withoutDataset());
  const note = model.decision
    ? `The model says ${model.decision.positive} from a probability of ${smallPercent(model.decision.threshold)}.`
    : "The model says the likeliest class. To find more rows of one, give it a threshold.";
  const content = deferred(async () => {
    const { rows, note: limit } = await heldOutRows(job);
    return rows.length
      ? [explorer(model, job, rows), limit]
      : empty("This job has no predictions for held-out rows.");
  });
  return card(TITLE, { note }, content);
}

function rarestClass({ metrics }) {
  const sizes = metrics[partsOf(metrics)[0]].confusion.map((row) => row.reduce((a, b) => a + b));
  return sizes.lastIndexOf(Math.min(...sizes));
}

/** `claims` are pairs of a row's probability and whether the row is positive. */
function cheapestThreshold(claims, ofAlarm, ofMiss) {
  const sorted = claims.toSorted(([a], [b]) => b - a);
  let [best, most, saved] = [1, 0, 0];
  sorted.forEach(([probability, isTrue], at) => {
    saved += isTrue ? ofMiss : -ofAlarm;
    const next = sorted[at + 1]?.[0] ?? 0;
    if (saved > most && (next < probability || !next))
      [best, most] = [(probability + next) / 2, saved];
  });
  return best;
}

function explorer(model, job, rows) {
  const { classes, decision } = model;
  // Costs belong to the business and not to one version, so the name's last ones are offered.
  const lastCosts = `netfit-costs-${model.name}`;
  const costs = job.spec.decision?.costs ?? JSON.parse(sessionStorage.getItem(lastCosts));
  const positive = remembered(
    "positive",
    select([...classes.map(String).entries()], {
      value: decision ? classes.indexOf(decision.positive) : rarestClass(model),
    }),
  );
  const alarm = remembered("alarm", textInput({ value: costs?.false_positive ?? 1 }));
  const miss = remembered("miss", textInput({ value: costs?.false_negative ?? 1 }));
  let threshold = recall("threshold") ?? decision?.threshold ?? 0.5;
  const slider = h("input", { type: "range", min: 0, max: 1, step: "any" });
  const typed = textInput();
  function choose(value, source) {
    remember("threshold", (threshold = value));
    if (source !== slider) slider.value = value;
    if (source !== typed) typed.value = Number((100 * value).toPrecision(3));
    update();
  }
  slider.addEventListener("input", () => choose(slider.valueAsNumber, slider));
  typed.addEventListener("input", () => {
    const percentage = typedNumber(typed.value.replace("%", "").trim());
    const isValid = typeof percentage === "number" && percentage >= 0 && percentage <= 100;
    if (isValid) choose(percentage / 100, typed);
    else fill(outcome, problem("Give the threshold as a percentage from 0 to 100."));
  });
  for (const control of [positive, alarm, miss]) control.addEventListener("input", update);
  const [curve, outcome] = [costCurve(), h("div.stack")];

  function update() {
    const [ofAlarm, ofMiss] = [alarm, miss].map(({ value }) => typedNumber(value.trim()));
    curve.hidden = ![ofAlarm, ofMiss].every((cost) => typeof cost === "number" && cost > 0);
    if (curve.hidden) return fill(outcome, problem("Give each cost as a number above 0."));
    const given = { false_positive: ofAlarm, false_negative: ofMiss };
    sessionStorage.setItem(lastCosts, JSON.stringify(given));
    const name = classes[positive.selectedIndex];
    const claims = rows.map((row) => [
      row.probabilities[positive.selectedIndex],
      String(row.actual) === String(name),
    ]);
    const actual = claims.filter(([, isTrue]) => isTrue).length;
    function at(least) {
      const raised = claims.filter(([probability]) => probability >= least);
      const found = raised.filter(([, isTrue]) => isTrue).length;
      const [alarms, misses] = [raised.length - found, actual - found];
      return { threshold: least, found, alarms, misses, cost: ofAlarm * alarms + ofMiss * misses };
    }
    const points = Array.from({ length: STEPS + 1 }, (_, step) => at(step / STEPS));
    const cheapest = at(cheapestThreshold(claims, ofAlarm, ofMiss));
    curve.show(points, threshold);

    const { found, alarms, misses, cost } = at(threshold);
    const share = (total) => percent(total ? found / total : null);
    const train = (label, aim) =>
      h(
        "a.button",
        {
          href: formAddress(job, {
            field: "decision",
            change: { decision: { positive: name, ...aim } },
          }),
        },
        label,
      );
    fill(
      outcome,
      figures([
        ["Threshold", smallPercent(threshold)],
        ["Cost", number(cost), `on ${count(rows.length, "held-out row")}`],
        ["Recall", share(actual), count(misses, "miss", "misses")],
        ["Precision", share(found + alarms), count(alarms, "false alarm")],
      ]),
      h(
        "p",
        `On these rows the cheapest threshold is ${smallPercent(cheapest.threshold)}, `,
        `at a cost of ${number(cheapest.cost)}. `,
        h("button.link", { type: "button", onclick: () => choose(cheapest.threshold) }, "Try it"),
      ),
      h(
        "div.row",
        train("Train for these costs", { costs: given }),
        train("Train with this threshold", { threshold: Number(threshold.toPrecision(6)) }),
      ),
    );
  }
  const controls = h(
    "div.fields",
    field("Class to find", positive),
    field("Cost of a false alarm", alarm),
    field("Cost of a miss", miss),
    field("Try a threshold", slider),
    field("Threshold in percent", typed),
  );
  choose(threshold);
  return h("div.pair", h("div.stack", controls, outcome), curve);
}
