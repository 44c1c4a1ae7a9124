// Causes and findings: what, the evidence, where, and the fix.

import { element, titled } from "./dom.js";
import { changeFigure, formatChange, formatShare } from "./figures.js";

/** @import { Child } from "./dom.js" */
/** @import { Account, Test } from "./model.js" */

/** @param {string[]} lines */
export function bulletList(lines) {
  return lines.length > 0 && element("ul", "", ...lines.map((line) => element("li", "", line)));
}

/**
 * @param {Child[]} lead
 * @param {Account} account
 * @param {Child} more
 */
function accountCard(lead, { id, title, evidence, source, advice }, more) {
  const lines = source.map(({ label, file }) => titled(element("code", "chip", label), file));
  return element(
    "article",
    "card account",
    element("div", "lead", ...lead),
    element(
      "div",
      "",
      element("h3", "", title),
      element("p", "chips", ...lines, element("code", "muted", id), more),
      bulletList(evidence),
      advice && element("p", "fix", element("strong", "", "Fix "), advice),
    ),
  );
}

/**
 * @param {number} ns
 * @param {Test} test
 */
function shareOfChange(ns, { deltaNs, name }) {
  const whole = name ? "its test's change" : "the change";
  return deltaNs ? element("span", "muted", `${formatShare(ns / deltaNs)} of ${whole}`) : null;
}

/**
 * @param {Account} cause
 * @param {Test} test
 * @param {Child} [more] A way to its kernel or its test.
 */
export function causeCard(cause, test, more) {
  const ns = cause.ns ?? 0;
  return accountCard([changeFigure(ns), shareOfChange(ns, test)], cause, more);
}

/**
 * @param {Account} finding
 * @param {boolean} comparing
 * @param {Child} [more]
 */
export function findingCard(finding, comparing, more) {
  const where = finding.side === "both" ? "In both builds" : `Only in ${finding.side}`;
  return accountCard([element("span", "badge", comparing ? where : "Worth a look")], finding, more);
}

/** @param {Test} test */
export function unexplainedCard(test) {
  const ns = test.unexplainedNs;
  if (ns === null || test.unexplainedNotes.length === 0) return null;
  return element(
    "article",
    "card account",
    element("div", "lead", element("span", "change", formatChange(ns)), shareOfChange(ns, test)),
    element("div", "", element("h3", "", "Unexplained"), bulletList(test.unexplainedNotes)),
  );
}

/** @param {Test} test */
export function ruledOutLine({ ruledOut, ruledOutIn, kernels }) {
  if (ruledOut.length === 0) return null;
  const where = ruledOutIn !== null && kernels.length > 1 ? ` in ${kernels[ruledOutIn].name}` : "";
  const lead = element("strong", "", `Not the cause${where}: `);
  return element("p", "aside", lead, ruledOut.join(" · "));
}
