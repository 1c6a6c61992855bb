// The only ways in which the scripts add to a page.

/**
 * Makes an element. A string among the children becomes text, never markup.
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Record<string, string>} [attributes]
 * @param {...(Node | string | null | undefined)} children
 */
export function make(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children) if (child) element.append(child);
  return element;
}

/**
 * Finds an element that the page's template always has.
 * @template {Element} T
 * @param {ParentNode} parent
 * @param {string} selector
 * @param {new () => T} type
 */
export function find(parent, selector, type) {
  const element = parent.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`the page has no ${selector}`);
  return element;
}

/**
 * @template {Element} T
 * @param {ParentNode} parent
 * @param {string} selector
 * @param {new () => T} type
 */
export function findAll(parent, selector, type) {
  return [...parent.querySelectorAll(selector)].flatMap((element) => (element instanceof type ? [element] : []));
}

/**
 * Gives the address if it is an absolute http(s) one.
 * @param {string | null | undefined} address
 */
export function webURL(address) {
  const url = URL.parse(address ?? "");
  return url && ["http:", "https:"].includes(url.protocol) ? url : null;
}

/**
 * A link to another site, or plain text when the address is not safe to follow.
 * @param {string | null | undefined} address
 * @param {string} text
 */
export function link(address, text) {
  const url = webURL(address);
  return url ? make("a", { href: url.href, target: "_blank", rel: "noopener noreferrer" }, text) : make("span", {}, text);
}

/** @typedef {{createHTML(html: string): string}} Policy */

// The content security policy allows this one Trusted Types policy, so nothing
// but fetchFragment can turn a string into markup.
const asIs = { createHTML: (/** @type {string} */ html) => html };
const { trustedTypes } = /** @type {{trustedTypes?: {createPolicy(name: string, rules: Policy): Policy}}} */ (window);
const fragments = trustedTypes?.createPolicy("console-fragment", asIs) ?? asIs;

/**
 * Fetches HTML that the console rendered and escaped. Null if it has none to give.
 * @param {string} path
 * @param {RequestInit} [init]
 */
export async function fetchFragment(path, init) {
  try {
    const response = await fetch(path, { ...init, mode: "same-origin", redirect: "error" });
    if (!response.ok) return null;
    return new DOMParser().parseFromString(fragments.createHTML(await response.text()), "text/html").body;
  } catch {
    return null;
  }
}
