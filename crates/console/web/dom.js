// Builds and updates elements. A string only ever becomes a text node or an attribute's value.

/** @typedef {Node | string | number | false | null | undefined | Child[]} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: Event) => void)>} Attributes */

const HANDLERS = /** @type {const} */ (["onclick", "oninput", "onchange"]);
const UNPRINTABLE = /(?![\n\t])[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;

/**
 * Spells out the characters that could hide text or change its order, as the commands do.
 * @param {string} text
 */
export function printable(text) {
  return text.replace(UNPRINTABLE, (character) => `\\u{${character.charCodeAt(0).toString(16)}}`);
}

/**
 * An element, such as `h("a.button", { href }, "Open")`.
 * @param {string} selector The tag, then its classes.
 * @param {Attributes} [attributes]
 * @param {Child[]} children
 */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length > 0) element.className = classes.join(" ").trim();
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") Object.assign(element, { [name]: value });
    else if (name === "style") element.style.cssText = String(value);
    else if (value === true) element.setAttribute(name, "");
    else if (value || value === 0 || value === "") element.setAttribute(name, printable(String(value)));
  }
  element.append(...nodes(children));
  return element;
}

/**
 * @param {Child} child
 * @returns {Node[]}
 */
function nodes(child) {
  if (Array.isArray(child)) return child.flatMap(nodes);
  if (child instanceof Node) return [child];
  return child || child === 0 ? [document.createTextNode(printable(String(child)))] : [];
}

/**
 * Makes the element `id` show `content`. What is unchanged stays in place, with its focus, selection and scrolling.
 * @param {string} id
 * @param {Child} content
 */
export function show(id, content) {
  const [parent, focused] = [document.getElementById(id), document.activeElement];
  if (parent) updateChildren(parent, nodes(content));
  // An element that moves loses the focus.
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

/**
 * A node stands for the first old one that has its tag and its `data-key`.
 * @param {Node} node
 */
function identity(node) {
  return node instanceof HTMLElement ? `${node.tagName} ${node.dataset.key ?? ""}` : node.nodeName;
}

/**
 * @param {Element} parent
 * @param {Node[]} wanted
 */
function updateChildren(parent, wanted) {
  const unused = Map.groupBy([...parent.childNodes], identity);
  const children = wanted.map((node) => update(unused.get(identity(node))?.shift(), node));
  for (const node of [...unused.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const child of children) {
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}

/**
 * @param {Node | undefined} old
 * @param {Node} wanted
 */
function update(old, wanted) {
  if (!(old instanceof HTMLElement && wanted instanceof HTMLElement)) {
    if (old && old.nodeValue !== wanted.nodeValue) old.nodeValue = wanted.nodeValue;
    return old ?? wanted;
  }
  // Whether a <details> is open is the user's choice.
  if (old instanceof HTMLDetailsElement) wanted.toggleAttribute("open", old.open);
  for (const name of old.getAttributeNames()) if (!wanted.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of wanted.attributes) {
    if (old.getAttribute(name) === value) continue;
    // The content security policy forbids the attribute, but not the property.
    if (name === "style") old.style.cssText = value;
    else old.setAttribute(name, value);
  }
  for (const handler of HANDLERS) Object.assign(old, { [handler]: wanted[handler] });
  const value = "value" in wanted ? wanted.value : null;
  updateChildren(old, [...wanted.childNodes]);
  const isTypedIn = old instanceof HTMLInputElement && old === document.activeElement;
  if (old.matches("input, select") && !isTypedIn) Object.assign(old, { value });
  return old;
}
