// Building and updating the page. Text only ever becomes a text node, and never HTML.

/**
 * @typedef {Node | string | number | false | null | undefined | Children} Child
 * @typedef {Child[]} Children
 * @typedef {string | number | boolean | null | undefined | ((event: any) => unknown)} Value
 * @typedef {Record<string, Value>} Attributes
 */

const HANDLERS = ['onclick', 'onchange', 'onsubmit', 'onkeydown', 'onpointermove',
    'onpointerleave', 'onclose'];

/**
 * @param {Node} parent
 * @param {Child} child
 */
function append(parent, child) {
    if (Array.isArray(child)) {
        child.forEach(each => append(parent, each));
    } else if (child instanceof Node) {
        parent.appendChild(child);
    } else if (child || child === 0) {
        parent.appendChild(document.createTextNode(String(child)));
    }
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
    for (const [name, value] of Object.entries(attributes)) {
        if (HANDLERS.includes(name)) {
            Reflect.set(element, name, value);
        } else if (value !== false && value !== null && value !== undefined) {
            element.setAttribute(name, value === true ? '' : String(value));
        }
    }
    append(element, children);
    return element;
}

/**
 * An attribute that is false or absent is left out, as is such a child.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {...Child} children
 */
export function h(tag, attributes = {}, ...children) {
    return fill(document.createElement(tag), attributes, children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {...Child} children
 */
export function svg(tag, attributes, ...children) {
    return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

/** @type {WeakMap<Node, () => Child>} */
const deferred = new WeakMap();

/**
 * Gives an element content that is costly to build. patch() builds it only if the page does not
 * have it under the same stamp, which must change whenever the content does.
 * @param {Element} element
 * @param {string} stamp
 * @param {() => Child} build
 */
export function stamped(element, stamp, build) {
    element.setAttribute('data-stamp', stamp);
    deferred.set(element, build);
    return element;
}

/** @param {Node} node */
function buildDeferred(node) {
    const build = deferred.get(node);

    if (build) append(node, build());
}

/** @param {Node} node */
function keyOf(node) {
    return node instanceof Element ? node.getAttribute('data-key') : null;
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function updateAttributes(old, fresh) {
    for (const name of old.getAttributeNames()) {
        // Whether <details> is open is the reader's business.
        if (!fresh.hasAttribute(name) && name !== 'open') old.removeAttribute(name);
    }
    for (const {name, value} of fresh.attributes) {
        if (old.getAttribute(name) !== value) old.setAttribute(name, value);
    }
    for (const name of HANDLERS) {
        const handler = Reflect.get(fresh, name);
        if (handler !== Reflect.get(old, name)) Reflect.set(old, name, handler);
    }
}

/**
 * @param {Node} old
 * @param {Node} fresh of the same name and key
 */
function update(old, fresh) {
    if (!(old instanceof Element && fresh instanceof Element)) {
        if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
        return;
    }
    const stamp = fresh.getAttribute('data-stamp');
    if (stamp !== null && stamp === old.getAttribute('data-stamp')) return;
    buildDeferred(fresh);

    // What is being typed stays, unless the screen has given the field another value.
    const value = fresh.getAttribute('value');
    const hasNewValue = value !== old.getAttribute('value');
    updateAttributes(old, fresh);
    updateChildren(old, [...fresh.childNodes]);
    if (hasNewValue && (old instanceof HTMLInputElement || old instanceof HTMLSelectElement)) {
        old.value = value || '';
    }
    if (old instanceof HTMLInputElement) old.checked = old.defaultChecked;
}

/**
 * @param {Element} parent
 * @param {Node[]} wanted
 */
function updateChildren(parent, wanted) {
    /** @type {Map<string, Node[]>} */
    const spare = new Map();
    const kindOf = (/** @type {Node} */ node) => `${node.nodeName} ${keyOf(node)}`;

    for (const old of [...parent.childNodes].reverse()) {
        const alike = spare.get(kindOf(old)) || [];
        alike.push(old);
        spare.set(kindOf(old), alike);
    }
    const nodes = wanted.map(fresh => {
        const old = (spare.get(kindOf(fresh)) || []).pop();
        if (old) {
            update(old, fresh);
        } else if (fresh instanceof Element) {
            [fresh, ...fresh.querySelectorAll('[data-stamp]')].forEach(buildDeferred);
        }
        return old || fresh;
    });

    // Removing first leaves most nodes in their places, and one that is moved loses the focus.
    spare.forEach(alike => alike.forEach(old => parent.removeChild(old)));
    let next = parent.firstChild;
    for (const node of nodes) {
        if (node === next) next = next.nextSibling;
        else parent.insertBefore(node, next);
    }
}

/**
 * Makes the content of `parent` like `content`, keeping the nodes that it can, and with them the
 * focus, the selection and the scrolling. Nodes are matched by their name and `data-key`.
 * @param {Element} parent
 * @param {Child} content
 */
export function patch(parent, content) {
    updateChildren(parent, [...h('div', {}, content).childNodes]);
}

/** @param {string} id of an element that is known to be there */
export function byId(id) {
    return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * The trimmed values of a form's fields.
 * @param {HTMLFormElement} form
 * @returns {Record<string, string>}
 */
export function valuesOf(form) {
    return Object.fromEntries(
        [...new FormData(form)].map(([name, value]) => [name, String(value).trim()]));
}
