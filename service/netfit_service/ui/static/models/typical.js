/** A value for each feature: its own, or the median or commonest in `rows`, or from its range. */
export function typicalRow(features, rows) {
  return features.map((feature) => {
    const value = typicalValue(feature, rows);
    return feature.whole && typeof value === "number" ? Math.round(value) : value;
  });
}

function typicalValue(feature, rows) {
  if (feature.typical != null) return feature.typical;
  const values = rows.map((row) => row[feature.name]).filter((value) => value != null);
  if (feature.categories) return commonest(feature.categories, values);
  if (feature.type === "categorical") return null;
  if (feature.type === "text") return values[0] ?? null;
  if (values.length) return values.sort((a, b) => (a > b) - (a < b))[values.length >> 1];
  if (feature.type !== "numeric") return feature.max;
  return Number((feature.min / 2 + feature.max / 2).toPrecision(6));
}

function commonest(categories, values) {
  const groups = Map.groupBy(values, String);
  const size = (category) => groups.get(category)?.length ?? 0;
  return categories.toSorted((a, b) => size(b) - size(a))[0] ?? null;
}
