// The editor that makes a job a forecast. It is offered for a table that has dates.

import { h } from "../dom.js";
import { typedNumber, words } from "../format.js";
import { field, select, textInput, tickBox } from "../widgets/controls.js";

const USUAL_HORIZON = 12;
const STEPS = ["minute", "hour", "day", "business_day", "week", "month", "quarter", "year"];

/** The column whose labels, times the number of dates, come nearest to the number of rows. */
function likeliestSeries({ columns, rows }, time) {
  const surplus = ({ distinct }) => (distinct * time.distinct) / rows;
  const fitting = columns.filter((one) => one !== time && !one.missing && one.distinct > 1);
  const [best] = fitting.filter((one) => surplus(one) >= 1).sort((a, b) => surplus(a) - surplus(b));
  return rows > 1.1 * time.distinct && best && surplus(best) < 2 ? [best.name] : [];
}

export function forecastEditor(dataset, given) {
  const { columns } = dataset;
  const dated = columns.filter(({ name, type }) => type === "datetime" || name === given?.time);
  if (dated.length === 0) return { read: () => undefined };

  const named = (some) => some.map(({ name }) => [name, name]);
  const about = (name, attributes) => ({ "data-field": `forecast.${name}`, ...attributes });
  function several(name, chosen) {
    const others = columns.filter(({ type }) => !["datetime", "time"].includes(type));
    const control = select(named(others), about(name, { multiple: true, size: 3 }));
    for (const option of control.options) option.selected = chosen.includes(option.value);
    return control;
  }
  const oneOf = (name, first, others) =>
    select(
      [["", first], ...others.map((one) => [one, words(one)])],
      about(name, { value: given?.[name] }),
    );
  const time = select(named(dated), about("time", { value: given?.time }));
  const horizon = textInput(about("horizon", { value: given?.horizon ?? USUAL_HORIZON }));
  const series = several("series", given ? (given.series ?? []) : likeliestSeries(dataset, dated[0]));
  const known = several("known", given?.known ?? []);
  const hasOwnDates = given?.holidays?.constructor === Object;
  const holidays = textInput(about("holidays", { value: !hasOwnDates && given?.holidays }));
  const step = oneOf("step", "As the dates show", STEPS);
  const combine = oneOf("combine", "Refuse them", ["sum", "mean", "last"]);
  const gaps = oneOf("gaps", "Unknown", ["zero"]);
  const fields = h(
    "div.fields",
    { hidden: !given },
    field("Time", time),
    field("Steps ahead", horizon),
    field("Series", series, "The columns that tell the series apart."),
    field("Known ahead", known, "Such as a planned promotion."),
    field("Holidays", holidays, "A country, such as DE or US."),
    field("Step", step),
    field("Several rows in one step", combine),
    field("A step without a row is", gaps),
  );
  const isOn = h("input", {
    type: "checkbox",
    checked: Boolean(given),
    "data-field": "forecast",
    oninput: () => (fields.hidden = !isOn.checked),
  });
  const chosen = (control) => [...control.selectedOptions].map(({ value }) => value);
  const read = () => ({
    time: time.value,
    horizon: typedNumber(horizon.value.trim()),
    series: chosen(series),
    known: chosen(known),
    holidays: holidays.value.trim() || (hasOwnDates ? given.holidays : undefined),
    step: step.value || undefined,
    combine: combine.value || undefined,
    gaps: gaps.value || undefined,
  });
  return {
    node: h("div.stack", tickBox("Forecast its next steps in time", isOn), fields),
    read: () => (isOn.checked ? read() : undefined),
  };
}
