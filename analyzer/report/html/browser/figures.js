// Shows figures, whose text comes with the report's data. What is unknown is shown as such.

import { element, titled } from "./dom.js";

/** @import { Figure } from "./model.js" */

/** @param {Figure | string | null | undefined} shown Null is unknown, and undefined doesn't exist. */
export function figure(shown) {
  if (shown === null) return titled(element("span", "unknown", "?"), "unknown");
  if (shown === undefined) return titled(element("span", "unknown", "–"), "none on this side");
  return element("span", "", typeof shown === "string" ? shown : shown.text);
}

/**
 * One figure if the sides agree, or else "x → y".
 * @param {(Figure | null | undefined)[]} bySide
 */
export function figures(bySide) {
  const [first, last] = [bySide[0], bySide.at(-1)].map(figure);
  if (first.textContent === last.textContent) return first;
  return element("span", "", first, element("span", "muted", " → "), last);
}

/** @param {Figure} change */
export function changeFigure({ value, text }) {
  return element("span", `change ${value > 0 ? "slower" : "faster"}`, text);
}

/** @param {{change: Figure?, changed: boolean}} item */
export function changeOrNoise({ change, changed }) {
  if (change === null) return figure(null);
  if (changed) return changeFigure(change);
  return titled(element("span", "muted", `(${change.text})`), "not significant");
}

/** A change that is too small to be told from noise. */
export const noChange = () => titled(element("span", "muted", "~"), "within the noise");
