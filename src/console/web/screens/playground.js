// Only in `kvit demo`: mishaps to cause, and the emulator's own count of what came of them.

import {post, session} from '../api.js';
import {attempt} from '../dialog.js';
import {h} from '../dom.js';
import {number} from '../format.js';
import {aside, button} from '../parts.js';
import {t} from '../words.js';

/** @param {import('../types.js').Playground} state */
export function playground({accepted, formed, doubled, mishaps}) {
    const counter = (/** @type {string} */ name, /** @type {number} */ count, tone = '') =>
        h('div', {id: `demo-${name}`, class: tone}, h('b', {}, number(count)), t(`demo.${name}`));

    return h('section', {class: 'playground', 'data-key': 'playground'},
        h('div', {}, h('h2', {}, t('demo.title')), aside(t('demo.hint'))),
        h('div', {class: 'mishaps'}, Object.entries(mishaps).map(([name, isOn]) =>
            button(t(`mishap.${name}`), () => attempt(post(`console/api/demo/${name}`)),
                {id: name, 'aria-pressed': String(isOn), disabled: session.read_only}))),
        h('div', {class: 'counters'}, counter('accepted', accepted), counter('formed', formed),
            counter('doubled', doubled, doubled > 0 ? 'bad' : 'good')));
}
