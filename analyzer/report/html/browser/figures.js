// Writes numbers as the text report does. What is unknown is written as such.

import { element, titled } from "./dom.js";

/**
 * @param {number} value
 * @param {number} digits Significant ones. An axis, whose numbers are round, drops trailing zeros.
 * @param {boolean} padded
 * @param {string[]} units Each a thousand times the last.
 */
function inUnits(value, digits, padded, units) {
  const rounded = Math.abs(Number(value.toPrecision(digits)));
  const power = Math.min(Math.floor(Math.log10(Math.max(rounded, 1)) / 3), units.length - 1);
  const text = (value / 1000 ** power).toLocaleString("en-US", {
    maximumSignificantDigits: digits,
    minimumSignificantDigits: padded && power > 0 ? digits : 1,
  });
  return text + units[power];
}

const TIME_UNITS = [" ns", " µs", " ms", " s"];

/** @param {number} ns */
export const formatTime = (ns) => inUnits(ns, 3, true, TIME_UNITS);

/** @param {number} ns */
export const formatTimeTick = (ns) => (ns === 0 ? "0" : inUnits(ns, 7, false, TIME_UNITS));

/** @param {number} ns */
export const formatChange = (ns) => (ns < 0 ? "−" : "+") + formatTime(Math.abs(ns));

/** @param {number} count */
export const formatWhole = (count) => Math.round(count).toLocaleString("en-US");

/** @param {number} count */
export function formatCount(count) {
  if (count >= 1e5) return inUnits(count, 3, true, ["", " k", " M", " G", " T"]);
  return count < 10 ? String(Number(count.toPrecision(2))) : formatWhole(count);
}

/** @param {number} count */
export const formatCountTick = (count) => inUnits(count, 3, false, ["", " k", " M", " G", " T"]);

/** @param {number} share */
export function formatShare(share) {
  if (share !== 0 && Math.abs(share) < 0.005) return "<1%";
  return `${share < 0 ? "−" : ""}${formatWhole(100 * Math.abs(share))}%`;
}

/**
 * @param {number} count
 * @param {string} one
 * @param {string} many
 */
export const countOf = (count, one, many) => `${formatWhole(count)} ${count === 1 ? one : many}`;

/**
 * @template Value
 * @param {Value | null | undefined} value Null is unknown, and undefined doesn't exist.
 * @param {(value: Value) => string} format
 */
export function figure(value, format) {
  if (value === null) return titled(element("span", "unknown", "?"), "unknown");
  if (value === undefined) return titled(element("span", "unknown", "–"), "none on this side");
  return element("span", "", format(value));
}

/**
 * One figure if the sides agree, or else "x → y".
 * @template Value
 * @param {(Value | null | undefined)[]} values
 * @param {(value: Value) => string} format
 */
export function figures(values, format) {
  const [first, last] = [values[0], values.at(-1)].map((value) => figure(value, format));
  if (first.textContent === last.textContent) return first;
  return element("span", "", first, element("span", "muted", " → "), last);
}

/** @param {number} ns */
export function changeFigure(ns) {
  return element("span", `change ${ns > 0 ? "slower" : "faster"}`, formatChange(ns));
}

/** A change that is too small to be told from noise. */
export const noChange = () => titled(element("span", "muted", "~"), "within the noise");
