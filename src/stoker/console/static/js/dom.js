// Builds elements, and brings those on the page up to date. A string is only ever a text node.

const SVG = "http://www.w3.org/2000/svg";
const PROPERTIES = /^(on[a-z]+|checked|key)$/;
const assigned = new WeakMap();

export const h = (tag, ...rest) => build((name) => document.createElement(name), tag, rest);
export const svg = (tag, ...rest) =>
  build((name) => document.createElementNS(SVG, name), tag, rest);

/** `tag` may carry classes, as in "p.note". A plain object before the children gives attributes. */
function build(create, tag, children) {
  const [name, ...classes] = tag.split(".");
  const element = create(name);
  const given = children[0]?.constructor === Object ? children.shift() : {};
  const { style = {}, class: more, ...attributes } = given;
  const properties = {};
  element.classList.add(...classes, ...[more].flat().filter(Boolean));
  for (const [key, value] of Object.entries(attributes)) {
    if (PROPERTIES.test(key)) properties[key] = value;
    else if (value != null && value !== false)
      element.setAttribute(key, value === true ? "" : value);
  }
  Object.assign(element.style, style);
  assigned.set(Object.assign(element, properties), properties);
  for (const child of children.flat(Infinity)) element.append(asNode(child));
  return element;
}

/** What is left out keeps its place, so that its siblings are still matched with their old selves. */
function asNode(child) {
  if (child instanceof Node) return child;
  return child == null || child === false ? new Comment() : new Text(child);
}

/** Changes only what differs, so focus, scrolling and typed text outlast a refresh. */
export function update(parent, ...children) {
  const fresh = children.flat(Infinity).map(asNode);
  const keys = new Set(fresh.map((node) => node.key));
  const keyed = new Map();
  for (const old of [...parent.childNodes].filter((node) => node.key != null)) {
    if (keys.has(old.key)) keyed.set(old.key, old);
    else old.remove();
  }
  let next = parent.firstChild;
  for (const node of fresh) {
    const old = node.key != null ? keyed.get(node.key) : next?.key == null && next;
    keyed.delete(node.key);
    const kept = old && old.nodeName === node.nodeName ? imitate(old, node) : node;
    if (old && old === next) next = next.nextSibling;
    if (old && kept !== old) old.remove();
    if (kept.parentNode !== parent || kept.nextSibling !== next) parent.insertBefore(kept, next);
  }
  while (next?.nextSibling) next.nextSibling.remove();
  next?.remove();
}

function imitate(old, fresh) {
  if (!(old instanceof Element)) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return old;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue; // the reader opens details
    if (name === "style")
      old.style.cssText = fresh.style.cssText; // the policy bars the attribute
    else if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  for (const key in assigned.get(old)) old[key] = null;
  assigned.set(Object.assign(old, assigned.get(fresh)), assigned.get(fresh));
  update(old, [...fresh.childNodes]);
  return old;
}
