// The tree of who launched the kernels. It opens along the branches that hold much of the change.

import { sideBars } from "./bars.js";
import { button, element, fill, titled } from "./dom.js";
import { changeOrNoise, figure, figures } from "./figures.js";
import { sideColumns } from "./parts.js";
import { plainTable } from "./table.js";

/** @import { Caller, Test } from "./model.js" */
/** @import { Column } from "./table.js" */

const SHARE_THAT_OPENS = 0.3;
const DEEPEST_INDENT = 24;

/**
 * Those whose every ancestor is open.
 * @param {Caller[]} callers
 * @param {Set<Caller>} open
 */
function visibleCallers(callers, open) {
  let hiddenBelow = Infinity;
  return callers.filter((caller) => {
    if (caller.depth > hiddenBelow) return false;
    hiddenBelow = open.has(caller) ? Infinity : caller.depth;
    return true;
  });
}

/** @param {Test} test */
export function callerTree({ sides, callers, change }) {
  if (callers.length === 0) return null;
  /** @param {Caller} caller */
  const longest = ({ times }) => Math.max(...times.map((time) => time?.value ?? 0));
  /** @param {Caller} caller */
  const weight = (caller) =>
    change?.value ? Math.abs(caller.change?.value ?? 0) : longest(caller);
  const tops = callers.filter(({ depth }) => depth === 0);
  const most = tops.reduce((ns, caller) => Math.max(ns, longest(caller)), 0);
  const whole = tops.reduce((sum, caller) => sum + weight(caller), 0);
  const branches = new Set(callers.filter(({ depth }, index) => callers[index + 1]?.depth > depth));
  const open = new Set([...branches].filter((one) => weight(one) >= SHARE_THAT_OPENS * whole));
  const view = element("div", "card flush callers");

  /** @param {Caller} caller */
  function callerName(caller) {
    const label = element("code", "", caller.label);
    const name = branches.has(caller) ? button("plain branch", label, () => toggle(caller)) : label;
    if (branches.has(caller)) name.setAttribute("aria-expanded", String(open.has(caller)));
    const cell = element("span", "", name, caller.note && element("span", "muted", caller.note));
    cell.style.paddingLeft = `${Math.min(caller.depth, DEEPEST_INDENT) * 0.75}em`;
    return titled(cell, caller.file);
  }

  /** @type {(Column<Caller> | false)[]} */
  const columns = [
    { title: "Caller", classes: "name", cell: callerName },
    { title: "", classes: "bars minor", cell: (caller) => sideBars(sides, caller.times, most) },
    { title: "Launches", classes: "number minor", cell: (caller) => figures(caller.launches) },
    ...sideColumns(sides, "Time", (/** @type {Caller} */ { launches, times }, side) =>
      figure(launches[side].value > 0 ? times[side] : undefined),
    ),
    sides.length > 1 && {
      title: "Change",
      classes: "number",
      cell: changeOrNoise,
    },
  ];

  /** @param {Caller} caller */
  function toggle(caller) {
    if (!open.delete(caller)) open.add(caller);
    const shown = visibleCallers(callers, open);
    fill(view, plainTable(columns, shown));
    view.querySelectorAll("tbody tr")[shown.indexOf(caller)].querySelector("button")?.focus();
  }

  fill(view, plainTable(columns, visibleCallers(callers, open)));
  return view;
}
