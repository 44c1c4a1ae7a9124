// A kernel's instructions on both sides: by class, and by source line.

import { sideBars } from "./bars.js";
import { element, titled } from "./dom.js";
import { figure } from "./figures.js";
import { blankChart, panel } from "./panel.js";
import { sideColumns } from "./parts.js";
import { plainTable } from "./table.js";

/** @import { Child } from "./dom.js" */
/** @import { Figure, Kernel } from "./model.js" */

/** @typedef {{label: Child, counts: (Figure | null | undefined)[], isSum?: boolean}} CountRow */

const BASIS_MEASURES = {
  executed: "executed in a launch, by thread",
  ptx: "of PTX executed in a launch, by thread",
  sampled: "samples that found them issuing",
  static: "in the machine code, not as executed",
};

/**
 * @param {string} title
 * @param {string[]} sides
 * @param {CountRow[]} rows
 * @param {string} measure The heading of the figures, with one side.
 */
export function countTable(title, sides, rows, measure = "Count") {
  const most = Math.max(
    ...rows.flatMap((row) => (row.isSum ? 0 : row.counts.map((count) => count?.value ?? 0))),
  );
  return plainTable(
    [
      { title, classes: "label", cell: (row) => row.label },
      {
        title: "",
        classes: "bars",
        cell: (row) => !row.isSum && sideBars(sides, row.counts, most),
      },
      ...sideColumns(sides, measure, (/** @type {CountRow} */ row, side) =>
        figure(row.counts[side]),
      ),
    ],
    rows,
  );
}

/**
 * @param {Kernel} kernel
 * @param {string[]} sides
 * @param {string[]} classes
 */
export function mixPanel(kernel, sides, classes) {
  const mixes = kernel.sides.map((build) => (build ? build.mix : undefined));
  if (!mixes.some(Boolean)) {
    return panel(
      "mix",
      "Instruction mix",
      "",
      blankChart("Unknown: its machine code could not be read."),
    );
  }
  /** @type {CountRow[]} */
  const rows = classes
    .map((label, index) => ({ label, counts: mixes.map((mix) => (mix ? mix[index] : mix)) }))
    .filter(({ label, counts }) => label === "FP64" || counts.some((count) => count?.value));
  const sums = mixes.map((mix) => (mix ? mix[classes.length] : mix));
  rows.push({ label: element("strong", "", "all"), counts: sums, isSum: true });
  return panel(
    "mix",
    "Instruction mix",
    BASIS_MEASURES[kernel.basis],
    countTable("Class", sides, rows),
  );
}

/**
 * @param {Kernel} kernel
 * @param {string[]} sides
 */
export function linesPanel(kernel, sides) {
  if (kernel.lines.length === 0) {
    return panel(
      "lines",
      "Source lines",
      "",
      blankChart("Unknown. A build with -lineinfo has them."),
    );
  }
  const rows = kernel.lines.map(({ label, counts, causes }) => {
    const tags = causes
      .map((index) => kernel.causes[index])
      .map(({ id, title }) => titled(element("span", "badge tag", id), title));
    return {
      label: element("span", "line", element("code", "", label), ...tags),
      counts: counts.map((count, side) => (kernel.sides[side] ? count : undefined)),
    };
  });
  const measure = `instructions ${BASIS_MEASURES[kernel.basis]}`;
  return panel(
    "lines",
    "Source lines",
    kernel.basis === "sampled" ? "samples" : measure,
    countTable("Line", sides, rows),
  );
}
