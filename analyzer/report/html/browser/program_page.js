// The page of one program, or of one test of a suite.

import { causeCard, findingCard, ruledOutLine, unexplainedCard } from "./accounts.js";
import { callerTree } from "./callers.js";
import { section } from "./dom.js";
import { experimentCards } from "./experiments.js";
import { kernelBrowser } from "./kernels.js";
import { countersTable, partsTable } from "./parts.js";
import { foldedList, verdictCard } from "./verdict.js";
import { waterfallChart } from "./waterfall.js";

/** @import { Account, Report, Test } from "./model.js" */

/**
 * @param {Test} test
 * @param {Report} report
 */
export function programPage(test, report) {
  const comparing = report.paths.length > 1;
  const kernels = kernelBrowser([test], report);
  /** @param {Account} account */
  const toKernel = ({ kernel }) =>
    typeof kernel === "number" && kernels?.linkTo(test.kernels[kernel]);
  const lone = comparing && test.sides.length === 1 ? `, only in ${test.sides[0]}` : "";
  const time = section("Where the time goes", partsTable(test), countersTable(test));
  return [
    verdictCard(test, test.setting + lone, report.isSuite ? [] : report.gates),
    section("From a to b", test.waterfall && waterfallChart(test.waterfall)),
    section(
      "Why",
      ...test.causes.map((cause) => causeCard(cause, test, toKernel(cause))),
      unexplainedCard(test),
      Boolean(test.change?.value) && ruledOutLine(test),
    ),
    test.verdict && !test.waterfall && time,
    section("Experiments", ...experimentCards(test)),
    section(
      "Findings",
      ...test.findings.map((finding) => findingCard(finding, comparing, toKernel(finding))),
    ),
    !test.verdict && time,
    section("Callers", callerTree(test)),
    section("Kernels", kernels?.view),
    test.waterfall && time,
    section("Notes", foldedList(test.notes)),
  ];
}
