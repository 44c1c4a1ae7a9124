// Builds elements. A string always becomes a text node, so nothing from a trace is ever parsed.

/** @typedef {Node | string | false | null | undefined} Child What is false or absent is left out. */

/**
 * @param {Element} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flatMap((child) => child || []));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} classes
 * @param {Child[]} children
 */
export function element(tag, classes, ...children) {
  const made = document.createElement(tag);
  if (classes) made.className = classes;
  fill(made, ...children);
  return made;
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Record<string, string | number>} attributes
 * @param {Child[]} children
 */
export function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  fill(made, ...children);
  return made;
}

/**
 * @param {string} classes
 * @param {Child} label
 * @param {() => void} act
 */
export function button(classes, label, act) {
  const made = element("button", classes, label);
  made.type = "button";
  made.addEventListener("click", act);
  return made;
}

/**
 * @param {string} fragment
 * @param {string} label
 */
export function link(fragment, label) {
  return Object.assign(element("a", "", label), { href: fragment });
}

/**
 * @template {HTMLElement} Made
 * @param {Made} made
 * @param {string} title
 */
export function titled(made, title) {
  return Object.assign(made, { title });
}

/**
 * A part of the page, or nothing if it has no contents.
 * @param {string} title
 * @param {Child[]} children
 */
export function section(title, ...children) {
  return children.some(Boolean) && element("section", "", element("h2", "", title), ...children);
}

/** @param {string} side */
export function sideMark(side) {
  return element("span", `side-mark side-${side}`, side);
}
