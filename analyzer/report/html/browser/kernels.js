// The table of kernels, and beneath it the one that was picked.

import { button, element, fill, titled } from "./dom.js";
import { changeOrNoise, figures } from "./figures.js";
import { kernelDetail } from "./kernel_detail.js";
import { sortableTable } from "./table.js";

/** @import { Build, Figure, Kernel, Report, Test } from "./model.js" */
/** @import { Column } from "./table.js" */

/** @typedef {{kernel: Kernel, test: Test}} KernelRow */

/**
 * It sorts by the larger of the sides' figures.
 * @param {string} title
 * @param {(build: Build) => Figure?} of
 * @returns {Column<KernelRow>}
 */
function buildColumn(title, of) {
  /** @param {KernelRow} row */
  const values = ({ kernel }) => kernel.sides.map((build) => (build ? of(build) : undefined));
  return {
    title,
    classes: "number",
    cell: (row) => figures(values(row)),
    key: (row) => {
      const known = values(row).flatMap((shown) => shown?.value ?? []);
      return known.length > 0 ? Math.max(...known) : null;
    },
  };
}

/** @param {KernelRow} row */
const sizeOfChange = ({ kernel: { change } }) => (change ? Math.abs(change.value) : -1);

/**
 * @param {Test[]} tests
 * @param {Report} report
 */
export function kernelBrowser(tests, report) {
  const rows = tests.flatMap((test) => test.kernels.map((kernel) => ({ kernel, test })));
  if (rows.length === 0) return null;
  const total = buildColumn("Total", (build) => build.total);
  const totals = new Map(rows.map((row) => [row, Number(total.key?.(row))]));
  rows.sort(
    (x, y) => sizeOfChange(y) - sizeOfChange(x) || (totals.get(y) ?? 0) - (totals.get(x) ?? 0),
  );

  /** @param {KernelRow} row */
  const owner = ({ kernel, test }) => (tests.length > 1 ? test.name : kernel.process);
  const detail = element("div", "");
  const table = sortableTable({
    rows,
    noun: "kernels",
    text: (row) =>
      [owner(row), row.kernel.name, ...row.kernel.sides.map((build) => build?.name)].join("\n"),
    open: (row) => show(row, "nearest"),
    columns: [
      {
        title: "Kernel",
        classes: "name",
        key: ({ kernel }) => kernel.name,
        // Its click reaches the row. It is a button so that a keyboard can give one.
        cell: ({ kernel }) =>
          titled(element("button", "plain", element("code", "", kernel.name)), kernel.name),
      },
      new Set(rows.map(owner)).size > 1 && {
        title: tests.length > 1 ? "Test" : "Process",
        classes: "name muted",
        key: owner,
        cell: (row) => titled(element("span", "", owner(row)), owner(row)),
      },
      report.paths.length > 1 && {
        title: "Change",
        classes: "number",
        cell: ({ kernel }) => changeOrNoise(kernel),
        key: ({ kernel }) => kernel.change?.value,
      },
      total,
      buildColumn("Median of one shape", (build) => build.median),
      buildColumn("Launches", (build) => build.launches),
      buildColumn("Registers", (build) => build.registers),
      buildColumn("Occupancy", (build) => build.occupancy),
    ],
  });

  /**
   * @param {KernelRow} row
   * @param {ScrollLogicalPosition} [block] Where in the window to bring it.
   */
  function show(row, block) {
    table.mark(row);
    fill(detail, kernelDetail(row.kernel, row.test, report));
    const heading = detail.querySelector("h3");
    if (!block || !heading) return;
    heading.tabIndex = -1;
    heading.focus({ preventScroll: true });
    heading.scrollIntoView({ block });
  }

  show(rows[0]);
  if (tests.length === 1) table.view.append(element("p", "footnote", tests[0].kernelsFootnote));
  return {
    view: element("div", "", table.view, detail),
    /** @param {Kernel} kernel */
    linkTo: (kernel) =>
      button("plain link", "See the kernel", () =>
        show(rows.find((row) => row.kernel === kernel) ?? rows[0], "start"),
      ),
  };
}
