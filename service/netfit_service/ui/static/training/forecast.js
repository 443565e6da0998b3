// The editor that makes a job a forecast. It is offered for a table that has dates.

import { h } from "../dom.js";
import { typedNumber, words } from "../format.js";
import { select, textInput, tickBox } from "../widgets/controls.js";
import { jobField } from "./labels.js";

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
  const field = (name, ...rest) => jobField(`forecast.${name}`, ...rest);
  function several(chosen) {
    const others = columns.filter(({ type }) => !["datetime", "time"].includes(type));
    const control = select(named(others), { multiple: true, size: 3 });
    for (const option of control.options) option.selected = chosen.includes(option.value);
    return control;
  }
  const oneOf = (name, first, others) =>
    select([["", first], ...others.map((one) => [one, words(one)])], { value: given?.[name] });
  const time = select(named(dated), { value: given?.time });
  const horizon = textInput({ value: given?.horizon ?? USUAL_HORIZON });
  const series = several(given ? (given.series ?? []) : likeliestSeries(dataset, dated[0]));
  const known = several(given?.known ?? []);
  const hasOwnDates = given?.holidays?.constructor === Object;
  const holidays = textInput({ value: !hasOwnDates && given?.holidays });
  const step = oneOf("step", "As the dates show", STEPS);
  const combine = oneOf("combine", "Refuse them", ["sum", "mean", "last"]);
  const gaps = oneOf("gaps", "Unknown", ["zero"]);
  const fields = h(
    "div.fields",
    { hidden: !given },
    field("time", time),
    field("horizon", horizon),
    field("series", series, "The columns that tell the series apart."),
    field("known", known, "Such as a planned promotion."),
    field("holidays", holidays, "A country, such as DE or US."),
    field("step", step),
    field("combine", combine),
    field("gaps", gaps),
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
