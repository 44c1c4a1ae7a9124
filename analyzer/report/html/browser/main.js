// Reads the report's data, and shows the page that the address names: "#test=3" is a suite's fourth.

import { element, fill, link } from "./dom.js";
import { masthead } from "./masthead.js";
import { programPage } from "./program_page.js";
import { suitePage } from "./suite_page.js";

/** @import { Report } from "./model.js" */

/** @param {Report} report */
function start(report) {
  const addresses = new Map(report.tests.map((test, index) => [test, `#test=${index}`]));
  // Kept, so that the way back from a test finds the tables as they were left.
  const overview = report.isSuite
    ? suitePage(report, (test) => addresses.get(test) ?? "")
    : programPage(report.tests[0], report);
  const main = element("main", "");

  function showPage() {
    const test = report.isSuite && report.tests.find((one) => addresses.get(one) === location.hash);
    if (!test) return fill(main, ...overview);
    const trail = element(
      "nav",
      "",
      link("#tests", "All tests"),
      " / ",
      element("strong", "", test.name),
    );
    fill(main, trail, ...programPage(test, report));
    scrollTo(0, 0);
  }

  addEventListener("hashchange", showPage);
  showPage();
  fill(document.body, masthead(report), main);
}

start(JSON.parse(document.getElementById("report")?.textContent ?? ""));
