import { download } from "../api.js";
import { h } from "../dom.js";
import { action } from "../widgets/controls.js";
import { card } from "../widgets/sections.js";

const FORMATS = [
  ["onnx", "ONNX", "For ONNX Runtime"],
  ["python", "Python", "One module"],
  ["c", "C", "One source file"],
  ["json", "JSON", "To import into netfit"],
];

const rowsHeld = (count) =>
  h(
    "div.notice.warning",
    h(
      "div",
      `Each file holds the inputs of ${count.toLocaleString("en-US")} of the training rows. `,
      "To keep them out of a file that you share, train again with Private turned on.",
    ),
  );

export function exportButtons(model) {
  const trouble = h("div");
  const button = ([format, name, use]) =>
    action("button.tile", [h("strong", name), " ", h("span.hint", use)], trouble, () =>
      download(`v1/models/${model.id}/export?format=${format}`),
    );
  return card(
    "Export",
    {
      note: model.forecast
        ? "It holds the recent past of each series."
        : "Each has the scaling and encoding inside.",
    },
    model.training_rows_held > 0 && !model.forecast && rowsHeld(model.training_rows_held),
    h("div.tiles", FORMATS.filter(([format]) => !model.forecast || format === "json").map(button)),
    trouble,
  );
}
