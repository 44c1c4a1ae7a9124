// What each edit gained in replays of one build's kernels.

import { bulletList } from "./accounts.js";
import { element } from "./dom.js";
import { plainTable } from "./table.js";

/** @import { Experiments, Test } from "./model.js" */

/** @param {Experiments["tables"][number]} table */
function experimentCard({ kernel, setting, rows, alarms, notes }) {
  const [heading = [], ...edits] = rows;
  const columns = heading.map((title, index) => ({
    title,
    classes: index === 0 ? "label" : "number",
    cell: (/** @type {string[]} */ row) => row[index],
  }));
  return element(
    "article",
    "card",
    element("h3", "", kernel),
    element("p", "muted", setting),
    edits.length > 0 && plainTable(columns, edits),
    alarms.length > 0 &&
      element("div", "warnings", element("strong", "", "Careful"), bulletList(alarms)),
    bulletList(notes),
  );
}

/** @param {Test} test */
export function experimentCards({ experiments }) {
  if (experiments === null) return [];
  const { headline, tables, notes } = experiments;
  return [element("p", "", headline), ...tables.map(experimentCard), bulletList(notes)];
}
