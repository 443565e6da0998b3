import { listed } from "../api.js";

const MOST_OFFERED = 100;

/** The newest datasets that have the columns which a model needs, and any `others`. */
export async function datasetsFor({ features }, others = []) {
  const needed = [...features.map(({ name }) => name), ...others];
  const fits = ({ columns }) =>
    new Set(needed).isSubsetOf(new Set(columns.map(({ name }) => name)));
  const { items } = await listed(
    "v1/datasets?limit=100",
    (some) => some.length >= 10 * MOST_OFFERED,
  );
  return items.filter(fits).slice(0, MOST_OFFERED);
}
