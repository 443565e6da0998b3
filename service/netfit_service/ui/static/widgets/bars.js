import { h } from "../dom.js";
import { percent } from "../format.js";

export const bar = (share) =>
  h("span.track", h("span.fill", { style: { width: `${100 * share}%` } }));

/** `shares` are pairs of a name and a number. The largest come first, and `full` fills a bar. */
export function bars(label, shares, full = 1) {
  const ranked = shares.toSorted((a, b) => b[1] - a[1]);
  return barList(
    label,
    ranked.map(([name, share]) => [String(name), bar(share / full), percent(share)]),
  );
}

export function barList(label, rows) {
  const item = ([name, drawing, value]) =>
    h("li", h("span.name", name), drawing, h("span.value", value));
  return h("ul.bars", { "aria-label": label }, rows.map(item));
}
