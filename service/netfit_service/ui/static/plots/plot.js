// uPlot as an element that fits its box, follows the colour scheme and cleans up after itself.

import { h } from "../dom.js";
import { tick } from "../format.js";
import uPlot from "../vendor/uplot/uPlot.esm.js";

export { uPlot };

const darkScheme = matchMedia("(prefers-color-scheme: dark)");
const variable = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** A colour of the theme, looked up at every drawing. `opacity` is two hexadecimal digits. */
export const colour =
  (name, opacity = "") =>
  () =>
    variable(name) + opacity;

class Plot extends HTMLElement {
  #chart;
  #resizes = new ResizeObserver(() => this.#fit());
  #redraw = () => {
    this.#discard();
    this.#fit();
  };

  connectedCallback() {
    this.#resizes.observe(this);
    darkScheme.addEventListener("change", this.#redraw);
  }

  disconnectedCallback() {
    this.#resizes.disconnect();
    darkScheme.removeEventListener("change", this.#redraw);
    this.#discard();
  }

  setData(data) {
    this.data = data;
    this.#chart?.setData(data);
  }

  #discard() {
    this.#chart?.destroy();
    this.#chart = undefined;
  }

  // In the next frame: drawing changes the height, which an observer must not do to its target.
  #fit() {
    requestAnimationFrame(() => {
      const size = { width: this.clientWidth, height: this.options.height };
      if (size.width === 0 || size.width === this.#chart?.width) return;
      if (this.#chart) this.#chart.setSize(size);
      else this.#chart = new uPlot({ ...this.options, ...size }, this.data, this);
    });
  }
}
customElements.define("netfit-plot", Plot);

/** `x` and `y` add to the options of the axes, and the rest are uPlot's own. */
export function plot(description, { x, y, ...options }, data) {
  const node = h("netfit-plot", {
    role: "figure",
    "aria-label": description,
    style: { minHeight: `${options.height}px` },
  });
  node.data = data;
  node.options = {
    padding: [10, 20, 0, 0],
    cursor: { y: false, drag: { x: false, y: false } },
    axes: [axis({ size: 28, space: 60, ...x }), axis({ size: widestLabel, space: 30, ...y })],
    ...options,
  };
  return node;
}

function axis(options) {
  const font = `12px ${variable("sans")}`;
  return {
    font,
    labelFont: font,
    labelSize: 20,
    stroke: colour("muted"),
    grid: { stroke: colour("grid"), width: 1 },
    ticks: { show: false },
    values: (_, splits) => splits.map(tick),
    ...options,
  };
}

const widestLabel = (_, labels) =>
  14 + 7 * Math.max(3, ...(labels ?? []).map((text) => text.length));

export function extent(values) {
  const known = values.filter(Number.isFinite);
  if (known.length === 0) return [0, 1];
  return [known.reduce((a, b) => Math.min(a, b)), known.reduce((a, b) => Math.max(a, b))];
}

/** A little wider, and never so narrow that an axis could not divide it. */
export function padded([low, high]) {
  const size = Math.max(Math.abs(low), Math.abs(high));
  const margin = high - low > 1e-9 * size ? 0.05 * (high - low) : 0.05 * size || 1;
  return [low - margin, high + margin];
}

/** A series that only bounds a band. */
export const edge = () => ({ width: 0, pxAlign: false, points: { show: false } });

/** A hook, for a plot whose axes share a range. */
export function drawDiagonal({ ctx, bbox }) {
  ctx.save();
  ctx.strokeStyle = colour("muted", "80")();
  ctx.lineWidth = devicePixelRatio;
  ctx.beginPath();
  ctx.moveTo(bbox.left, bbox.top + bbox.height);
  ctx.lineTo(bbox.left + bbox.width, bbox.top);
  ctx.stroke();
  ctx.restore();
}
