// How much each input adds to one prediction.

import { h } from "../dom.js";
import { number, percent, toSpread } from "../format.js";
import { barList } from "../widgets/bars.js";
import { predict } from "./predict.js";

const MOST_LISTED = 8;

/** Of a classifier, for the class that it decides on or else the one `predicted`. */
export async function reasons(model, instances, predicted) {
  const { baseline, contributions, words } = await predict(model, instances, { explain: true });
  const [row] = contributions;
  if (model.classes) {
    const name = String(model.decision?.positive ?? predicted);
    const points = (value) => `${number(Math.round(1000 * value) / 10)} pts`;
    return reasonList(
      ["the probability of ", h("strong", name)],
      percent(baseline[name]),
      row[name],
      words?.[0][name],
      points,
    );
  }
  return model.targets.map((name) => {
    const own = (nested) => (typeof baseline === "number" ? nested : nested?.[name]);
    const [start, parts] = [own(baseline), own(row)];
    const spread = Math.max(...Object.values(parts).map(Math.abs));
    const unit = 10 ** Math.floor(Math.log10(spread || 1) - 2);
    const rounded = (value) => number(unit * Math.round(value / unit));
    return reasonList(h("strong", name), toSpread(spread)(start), parts, own(words?.[0]), rounded);
  });
}

function reasonList(subject, start, parts, words, format) {
  const signed = (value) => `${value < 0 ? "−" : "+"}${format(Math.abs(value))}`;
  const ranked = Object.entries(parts).sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  const rest = ranked.splice(MOST_LISTED);
  if (rest.length)
    ranked.push([`${rest.length} more`, rest.reduce((sum, [, one]) => sum + one, 0)]);
  const most = Math.max(...ranked.map(([, value]) => Math.abs(value))) || 1;
  function row([column, value]) {
    const width = (50 * Math.abs(value)) / most;
    const style = { width: `${width}%`, left: `${value < 0 ? 50 - width : 50}%` };
    const drawing = h("span.track.open", h(value < 0 ? "span.second" : "span", { style }));
    return [column, drawing, signed(value)];
  }
  function wordsOf([column, effects]) {
    const listed = Object.entries(effects)
      .sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]))
      .map(([word, effect]) => `“${word}” ${signed(effect)}`);
    return listed.length > 0 && h("p.hint", `Words of ${column}: ${listed.join(", ")}`);
  }
  return [
    h("p.hint", "On average, ", subject, ` is ${start}. This row's inputs add:`),
    barList("Reasons", ranked.map(row)),
    Object.entries(words ?? {}).map(wordsOf),
  ];
}
