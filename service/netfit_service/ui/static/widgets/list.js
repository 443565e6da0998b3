// A list of the API that stays current, with a filter and grouping by name.

import { listed } from "../api.js";
import { fill, h } from "../dom.js";
import { recall, remember, remembered } from "../memory.js";
import { poll } from "../poll.js";
import { textInput, tickBox } from "./controls.js";
import { empty, failure } from "./states.js";
import { table } from "./table.js";

const ROWS_AT_ONCE = 50;

/**
 * `path` ends in a query. `none` stands in for a list that has no items at all. `annotate(items)`
 * may add to the items what the list's own route does not say.
 */
export async function liveList(label, columns, path, options) {
  const { none, isGrouped, annotate, signal, milliseconds } = options;
  const filter = remembered(
    "filter",
    textInput({ "aria-label": "Filter", placeholder: "Filter by name, tag or status" }),
  );
  const grouped = remembered("grouped", h("input", { type: "checkbox", checked: isGrouped }));
  const opened = new Set(recall("opened"));
  let wanted = recall("rows") ?? ROWS_AT_ONCE;

  function rowsOf(items) {
    const terms = filter.value.toLowerCase().split(/\s+/);
    const found = items.filter((item) => terms.every((term) => textOf(item).includes(term)));
    if (!grouped.checked) return found;
    return [...Map.groupBy(found, ({ name }) => name)].flatMap(([name, [newest, ...earlier]]) => {
      const shown = earlier.filter(({ aliases }) => opened.has(name) || aliases?.length);
      return [{ ...newest, hasUnseen: shown.length < earlier.length }, ...shown];
    });
  }
  function opener({ name }) {
    const onclick = () => change("opened", [...opened.add(name)]);
    return h("button.link.hint", { type: "button", onclick }, "Show earlier");
  }
  const [first, ...others] = columns;
  const named = { ...first, cell: (item) => [first.cell(item), item.hasUnseen && opener(item)] };
  const rows = table(label, [named, ...others], [], ({ id }) => id);
  const [frame, trouble] = [h("div.card.flush", rows), h("div")];
  const noMatch = empty("Nothing matches the filter.");
  const tools = h("div.row.filters", filter, tickBox("Group by name", grouped));
  const more = h(
    "button",
    { type: "button", onclick: () => change("rows", (wanted += ROWS_AT_ONCE)) },
    "Show more",
  );

  let latest;
  async function refresh() {
    const mine = (latest = Symbol());
    const { items } = await listed(`${path}limit=100`, (some) => rowsOf(some).length > wanted);
    await annotate?.(items);
    if (mine !== latest) return;
    const found = rowsOf(items);
    rows.show(found.slice(0, wanted));
    more.hidden = found.length <= wanted;
    frame.hidden = found.length === 0;
    tools.hidden = items.length === 0;
    none.hidden = items.length > 0;
    noMatch.hidden = found.length > 0 || items.length === 0;
  }
  const update = () => refresh().catch((error) => fill(trouble, failure(error)));
  function change(name, value) {
    remember(name, value);
    update();
  }
  tools.addEventListener("input", update);
  await refresh();
  poll(refresh, { signal, trouble, milliseconds });
  return [trouble, tools, frame, none, noMatch, more];
}

const textOf = ({ name, version, tags, aliases, status }) =>
  [version ? `${name}@${version}` : name, tags, aliases, status].flat().join(" ").toLowerCase();
