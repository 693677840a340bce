// The pieces that screens are made of.

import {h} from './dom.js';
import {icon} from './icons.js';
import {go, here, linkTo, linkWith} from './place.js';
import {t} from './words.js';

/**
 * @typedef {import('./dom.js').Child} Child
 * @typedef {'good' | 'busy' | 'warn' | 'bad' | 'idle'} Tone
 */

/** @type {Record<Tone, string[]>} */
const STATES_BY_TONE = {
    good: ['done', 'ready', 'active', 'reading', 'live', 'in_service', 'passed'],
    busy: ['queued', 'sent', 'busy', 'starting', 'recovering', 'connecting', 'waits'],
    warn: ['review', 'offline', 'spent', 'held', 'leaving', 'retries', 'in_review'],
    bad: ['failed', 'blocked', 'down', 'gone', 'written_off'],
    idle: [],
};

const TONES = new Map(Object.entries(STATES_BY_TONE).flatMap(
    ([tone, states]) => states.map(state => [state, /** @type {Tone} */ (tone)])));

/** @param {string} state of anything that has one */
export function toneOf(state) {
    return TONES.get(state) || 'idle';
}

/**
 * @param {Tone} tone
 * @param {Child} text
 */
export function badge(tone, text) {
    return h('span', {class: `badge ${tone}`}, text);
}

/**
 * @param {string} family of words
 * @param {string} state
 */
export function stateBadge(family, state) {
    return badge(toneOf(state), t(`${family}.${state}`));
}

/**
 * @param {string} href
 * @param {...Child} children
 */
export function link(href, ...children) {
    return h('a', {href}, children);
}

/** @param {string | undefined} name */
export function slotLink(name) {
    return name && link(linkTo('slots', name), name);
}

/** @param {string | undefined} serial */
export function driveLink(serial) {
    return serial && link(linkTo('drives', serial), serial);
}

/** @param {number | undefined} id */
export function reviewLink(id) {
    return id !== undefined && link(linkTo('reviews', id), t('review.number', {id: String(id)}));
}

export const UUID = /([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})/i;

/**
 * The server's text, with a link for each receipt's id in it.
 * @param {string} text
 */
export function withReceiptLinks(text = '') {
    return text.split(UUID).map((part, i) => i % 2 === 1 ? link(linkTo('receipts', part), part) : part);
}

/**
 * A line in small grey type.
 * @param {...Child} children
 */
export function aside(...children) {
    return h('div', {class: 'aside'}, children);
}

/**
 * @param {string} text
 * @param {() => unknown} onclick
 * @param {import('./dom.js').Attributes} more
 */
export function button(text, onclick, more = {}) {
    return h('button', {type: 'button', onclick, ...more}, text);
}

/**
 * @param {{title: Child, parent?: string, marks?: Child, tools?: Child}} head
 */
export function heading({title, parent, marks, tools}) {
    return h('header', {class: 'heading'},
        parent && h('a', {class: 'parent', href: linkTo(parent)}, icon('back'), t(`nav.${parent}`)),
        h('h1', {}, title), marks, tools && h('div', {class: 'tools'}, tools));
}

/**
 * @param {string} title
 * @param {Child} content
 * @param {Child} [tools]
 */
export function card(title, content, tools) {
    return h('section', {class: 'card', 'data-key': title},
        title && h('header', {}, h('h2', {}, title), tools), content);
}

/**
 * @param {import('./icons.js').IconName} picture
 * @param {string} title
 * @param {Child} [text]
 */
export function empty(picture, title, text) {
    return h('div', {class: 'empty'}, icon(picture), h('strong', {}, title), aside(text));
}

/**
 * @param {Tone} tone
 * @param {string} title
 * @param {...Child} text
 */
export function notice(tone, title, ...text) {
    const picture = tone === 'warn' || tone === 'bad' ? 'alert' : 'info';

    return h('div', {class: `notice ${tone}`}, icon(tone === 'good' ? 'check' : picture),
        h('div', {}, h('strong', {}, title), h('div', {}, text)));
}

/**
 * Names and values. A pair without a value is left out.
 * @param {[string, Child][]} pairs
 */
export function facts(pairs) {
    return h('dl', {class: 'facts'}, pairs.filter(([, value]) => value || value === 0).map(
        ([name, value]) => h('div', {}, h('dt', {}, name), h('dd', {}, value))));
}

/**
 * @template Row
 * @typedef {object} Column
 * @property {Child} title
 * @property {(row: Row) => Child} cell
 * @property {string} [kind] its classes. On a phone `lead` heads the row, `broad` has a line to
 *   itself, `plain` needs no title, and `minor` is left out
 */

/** @param {MouseEvent & {currentTarget: HTMLElement, target: HTMLElement}} event */
function followRow({currentTarget, target}) {
    const lead = currentTarget.querySelector('.lead a');
    const isOwnClick = target.closest('a, button, label') || String(getSelection()) !== '';

    if (lead && !isOwnClick) go(lead.getAttribute('href') || '');
}

/**
 * A click anywhere on a row follows the link in its lead column.
 * @template Row
 * @param {Row[]} rows
 * @param {(row: Row) => string | number | undefined} keyOf
 * @param {(Column<Row> | false)[]} wanted
 */
export function table(rows, keyOf, wanted) {
    const columns = wanted.flatMap(column => column || []);
    const line = (/** @type {Row} */ row) => h('tr', {'data-key': keyOf(row), onclick: followRow},
        columns.map(({title, cell, kind}) => h('td',
            {class: kind, 'data-title': typeof title === 'string' && title}, cell(row))));

    return h('div', {class: 'scroller'}, h('table', {},
        h('thead', {}, h('tr', {},
            columns.map(({title, kind}) => h('th', {class: kind, scope: 'col'}, title)))),
        h('tbody', {}, rows.map(line))));
}

/**
 * Links to the next page of a list, and back to the first.
 * @param {string | number | null} next
 * @param {string} text
 */
export function pager(next, text = t('page.next')) {
    const {after} = here().query;

    return (next || after) && h('footer', {class: 'pager'},
        after && h('a', {class: 'button', href: linkWith({})}, t('page.first')),
        next && h('a', {class: 'button', href: linkWith({after: next})}, text, icon('next')));
}

/**
 * Links that set one parameter of the query. The first choice is its default.
 * @param {string} parameter
 * @param {[string, Child][]} choices
 */
export function tabs(parameter, choices) {
    const chosen = here().query[parameter] || choices[0][0];

    return h('div', {class: 'tabs'}, choices.map(([value, text], index) => h('a', {
        href: linkWith({[parameter]: index > 0 && value}),
        'aria-current': value === chosen && 'true',
    }, text)));
}

/**
 * @param {string} text
 * @param {Child} control
 */
export function field(text, control) {
    return h('label', {class: 'field'}, h('span', {}, text), control);
}

/**
 * @param {import('./dom.js').Attributes} attributes with the chosen `value`
 * @param {[string, string][]} options
 */
export function select(attributes, options) {
    return h('select', attributes, options.map(([value, text]) =>
        h('option', {value, selected: value === attributes.value, 'data-key': value}, text)));
}

/**
 * A choice that sets one parameter of the query, or with `all` clears it.
 * @param {string} parameter
 * @param {string} all
 * @param {[string, string][]} options
 */
export function filter(parameter, all, options) {
    return select({
        value: here().query[parameter] || '',
        'aria-label': all,
        onchange: event => go(linkWith({[parameter]: event.target.value})),
    }, [['', all], ...options]);
}

/** @param {import('./types.js').Note[]} list */
export function notes(list = []) {
    return list.length > 0 && h('ul', {class: 'notes'},
        list.map(({pointer, detail}) => h('li', {}, h('code', {}, pointer), ' ', detail)));
}
