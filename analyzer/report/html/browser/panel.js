// The frame of each of a kernel's panels.

import { element, sideMark } from "./dom.js";

/** @import { Child } from "./dom.js" */
/** @import { SideBuild } from "./model.js" */

/**
 * @param {string} classes
 * @param {string} title
 * @param {string} measure What its figures are.
 * @param {Child[]} children
 */
export function panel(classes, title, measure, ...children) {
  const heading = element("h4", "", title, " ", element("span", "muted", measure));
  return element("div", `card panel ${classes}`, heading, ...children);
}

/**
 * Stands where a chart can't be drawn.
 * @param {string} why
 */
export const blankChart = (why) => element("p", "blank", why);

/**
 * A line on each side, or one line on both if it is the same.
 * @param {SideBuild[]} builds
 * @param {(build: SideBuild) => string} describe
 */
export function captions(builds, describe) {
  const texts = builds.map(describe);
  const groups = new Set(texts).size === 1 ? [builds] : builds.map((build) => [build]);
  const lines = groups.map((group, index) => {
    const marks = group.map((build) => sideMark(build.side));
    return element("p", "caption", ...marks, element("span", "", texts[index]));
  });
  return element("div", "captions", ...lines);
}
