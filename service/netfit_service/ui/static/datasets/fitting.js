import { listed } from "../api.js";
import { count, moment } from "../format.js";

const MOST_OFFERED = 100;

/** Datasets often share a name, as when a file is uploaded again each week. */
export const datasetLabel = ({ name, rows, created_at: uploaded }) =>
  `${name}, ${count(rows, "row")}, ${moment(uploaded)}`;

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
