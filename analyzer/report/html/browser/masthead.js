// What is compared with what, and the switch between light and dark.

import { button, element, sideMark, titled } from "./dom.js";

/** @import { Report } from "./model.js" */

/** Until it is pressed, the page follows the system. */
function themeSwitch() {
  return button("", "Light / dark", () => {
    const { dataset } = document.documentElement;
    const dark = dataset.theme
      ? dataset.theme === "dark"
      : matchMedia("(prefers-color-scheme: dark)").matches;
    dataset.theme = dark ? "light" : "dark";
  });
}

/** @param {Report} report */
export function masthead({ paths, version }) {
  const sides = paths.map((path, index) =>
    element("span", "path", sideMark("ab"[index]), element("code", "", path)),
  );
  const name = titled(element("strong", "product", "fpprobe"), `version ${version}`);
  return element("header", "", name, element("div", "paths", ...sides), themeSwitch());
}
