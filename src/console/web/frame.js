// What surrounds every screen: the sections, the count of open reviews, and who is signed in.

import {Refusal, get, session, signOut} from './api.js';
import {attempt} from './dialog.js';
import {byId, h, patch} from './dom.js';
import {compact} from './format.js';
import {icon} from './icons.js';
import {aside} from './parts.js';
import {linkTo, sectionHere} from './place.js';
import {preferences} from './preferences.js';
import {t} from './words.js';

/** @type {import('./icons.js').IconName[]} */
const SECTIONS = ['overview', 'reviews', 'receipts', 'reports', 'drives', 'exchange', 'nodes', 'audit'];

/** @type {import('./types.js').Tally[]} */
let tallies = [];

export function brand() {
    return h('div', {class: 'brand'}, h('img', {src: 'console/icon.svg', alt: ''}), 'kvit');
}

function sections() {
    const current = sectionHere();
    const count = tallies.reduce((sum, tally) => sum + tally.count, 0);
    const tone = tallies.some(tally => tally.overdue > 0) ? 'bad' : 'warn';

    return SECTIONS.map(section => h('a', {
        href: linkTo(section), 'aria-current': section === current && 'page',
    }, icon(section), h('span', {}, t(`nav.${section}`)),
    section === 'reviews' && count > 0 && h('b', {class: `count ${tone}`}, compact(count))));
}

/** @param {import('./types.js').Tally[]} latest */
export function showTallies(latest) {
    tallies = latest;
    if (session.operator) patch(byId('sections'), sections());
}

/** A failure is left for the screen to tell of. */
export async function countReviews() {
    if (!session.operator || document.hidden) return;
    try {
        showTallies((await get('console/api/attention')).reviews);
    } catch (error) {
        if (!(error instanceof Refusal)) throw error;
    }
}

/** @param {() => void} onLanguage */
export function drawFrame(onLanguage) {
    if (!document.getElementById('side')) {
        byId('app').replaceChildren(h('header', {id: 'side'}), h('main', {id: 'main', tabindex: -1}));
    }
    patch(byId('side'), [
        brand(),
        h('nav', {id: 'sections', 'aria-label': t('nav.label')}, sections()),
        h('div', {class: 'operator'},
            h('strong', {}, session.operator),
            aside(t(session.read_only ? 'role.read_only' : 'role.full'))),
        h('div', {class: 'preferences'}, preferences(onLanguage),
            h('button', {id: 'sign-out', class: 'quiet', title: t('sign.out'),
                'aria-label': t('sign.out'), onclick: () => attempt(signOut())}, icon('leave'))),
    ]);
}
