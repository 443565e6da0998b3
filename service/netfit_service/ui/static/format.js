// Numbers, times and the API's names, as people read them.

const NONE = "–";
const format = (options) => new Intl.NumberFormat("en", { useGrouping: "min2", ...options }).format;
const significant = format({ maximumSignificantDigits: 4 });
const precise = format({ maximumSignificantDigits: 12 });
const whole = format({ maximumFractionDigits: 0 });
const share = format({ style: "percent", minimumFractionDigits: 1 });

const isExtreme = (value) => value !== 0 && (Math.abs(value) < 1e-4 || Math.abs(value) >= 1e9);
const exponential = (value, digits) =>
  Number(value.toPrecision(digits)).toExponential().replace("+", "");

export function number(value) {
  if (value == null) return NONE;
  if (isExtreme(value)) return exponential(value, 3);
  return Math.abs(value) >= 1000 ? whole(value) : significant(value);
}

/**
 * A format for values in the user's units. It gives `spread`, such as the width of an interval,
 * three digits, however small that is beside the values.
 */
export const toSpread = (spread) => (value) => {
  if (!value) return number(value);
  const magnitude = (of) => Math.floor(Math.log10(Math.abs(of)));
  const wanted = spread > 0 && spread < Infinity ? magnitude(value) - magnitude(spread) + 3 : 6;
  const digits = Math.min(15, Math.max(4, wanted, magnitude(value) + 1));
  if (magnitude(value) < -4 || magnitude(value) >= 15)
    return exponential(value, Math.min(15, Math.max(4, wanted)));
  return format({ maximumSignificantDigits: digits })(value);
};

/** With as many digits as it takes to tell the neighbours on an axis apart. */
export const tick = (value) => (isExtreme(value) ? exponential(value, 12) : precise(value || 0));

/** Two digits are all that can be known of a standard error. */
export const roughly = (value) => number(Number(value.toPrecision(2)));

export const wholePercent = format({ style: "percent" });
/** It keeps the digits of a share such as 0.02%. */
export const smallPercent = format({ style: "percent", maximumSignificantDigits: 3 });
export const percent = (value) => (value == null ? NONE : share(value));
export const count = (value, noun, plural = `${noun}s`) =>
  `${whole(value)} ${value === 1 ? noun : plural}`;

export function duration(seconds) {
  if (seconds == null) return NONE;
  if (seconds < 100) return `${Number(seconds.toPrecision(2))} s`;
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes} min ${Math.floor(seconds % 60)} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export const isMidnight = (iso) => iso?.endsWith("T00:00:00Z");
export const withoutMidnight = (iso) => iso.replace("T00:00:00Z", "");

export const DAY = 86_400;

/** Between a time of day, such as 14:30:00, and its seconds since midnight. */
export const secondsOfDay = (clock) => Date.parse(`1970-01-01T${clock}Z`) / 1000;
export const clockTime = (seconds) => new Date(1000 * (seconds % DAY)).toISOString().slice(11, 19);

export const moment = (iso) =>
  new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

const WORDS = new Map(
  Object.entries({
    bfgs: "BFGS",
    brier: "Brier score",
    cross_validation: "Cross-validation",
    f1_macro: "Macro F1",
    gauss_newton: "Gauss–Newton",
    kmeans: "k-means",
    lbfgs: "L-BFGS",
    levenberg_marquardt: "Levenberg–Marquardt",
    mae: "MAE",
    mlp: "Perceptron",
    ols: "Orthogonal least squares",
    promote: "Promotion",
    r2: "R²",
    rbf: "RBF network",
    rmse: "RMSE",
    roc_auc: "ROC AUC",
    scaled_rmse: "Scaled RMSE",
    soap: "SOAP",
    train: "Training",
    wide: "Wide network",
  }),
);

/** A name of the API as a label. Never for users' own names. */
export const words = (name) =>
  WORDS.get(name) ?? name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");

const hasDecimalComma = (1.5).toLocaleString().includes(",");

/**
 * What was typed, as a number if it is written like one. The service judges all else.
 *
 * Commas may group the digits, as they do in the page's own numbers. Where the browser's language
 * has a decimal comma, a single comma could be either, and the text is left as it is.
 */
export function typedNumber(text) {
  const isGrouped = /^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$/.test(text);
  const isAmbiguous = hasDecimalComma && /^[^,.]*,\d{3}$/.test(text);
  const plain = isGrouped && !isAmbiguous ? text.replaceAll(",", "") : text;
  const isNumber = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(plain) && Number.isFinite(+plain);
  return isNumber ? +plain : text;
}
