// Shows one screen at a time, and keeps it fresh while the tab is in view.

import {Refusal} from './api.js';
import {byId, h, patch} from './dom.js';
import {time} from './format.js';
import {card, empty, heading, notice} from './parts.js';
import {here, sectionHere} from './place.js';
import {t} from './words.js';

/**
 * @template Data
 * @typedef {object} Screen
 * @property {string} title
 * @property {number} everyMs how often it is loaded again; 0 for never
 * @property {() => Promise<Data>} load
 * @property {(data: Data) => import('./dom.js').Child} draw
 */

/**
 * @typedef {{screen: Screen<any>, key: string, data?: unknown, loadedAt?: number,
 *   refusal?: Refusal}} Showing
 */

const RETRY_MS = 3000;

/** @type {Showing | null} */
let showing = null;
let timer = 0, turn = 0;

/** Tells of `enter` when a new screen is drawn, and of `reload` when the reader has acted. */
export const stage = new EventTarget();

/**
 * @param {Screen<any>} screen that has never been loaded
 * @param {Refusal} refusal
 */
function failure({title}, {message, problem}) {
    return [
        heading({title, parent: here().item && sectionHere()}),
        card('', empty('alert', message, problem.code !== 'not_found' && problem.detail)),
    ];
}

/** @param {Showing} shown */
function content({screen, data, loadedAt, refusal}) {
    if (!loadedAt) return refusal && failure(screen, refusal);
    return [
        h('div', {}, refusal &&
            notice('bad', refusal.message, t('stale', {time: time(loadedAt, 'second')}))),
        screen.draw(data),
    ];
}

/** Draws the same data again, after a change to the screen's own state. */
export function redraw() {
    if (!showing || !(showing.loadedAt || showing.refusal)) return;
    const main = byId('main'), isNew = main.dataset.shows !== showing.key;

    patch(main, h('div', {class: 'screen', 'data-key': showing.key}, content(showing)));
    main.dataset.shows = showing.key;
    if (!isNew) return;
    window.scrollTo(0, 0);
    main.focus({preventScroll: true});
    stage.dispatchEvent(new Event('enter'));
}

async function load() {
    const shown = showing, ownTurn = ++turn;

    clearTimeout(timer);
    if (!shown) return;
    const outcome = await shown.screen.load().then(
        data => ({data, loadedAt: Date.now(), refusal: undefined}),
        refusal => {
            if (refusal instanceof Refusal) return {refusal};
            throw refusal;
        });
    if (ownTurn !== turn) return;
    Object.assign(shown, outcome);
    redraw();
    byId('main').removeAttribute('aria-busy');
    schedule(shown);
}

/** @param {Showing} shown */
function schedule({screen, refusal}) {
    const mayPass = refusal && ['no_answer', 'unavailable'].includes(refusal.problem.code);
    const pauseMs = mayPass ? RETRY_MS : screen.everyMs;

    if (pauseMs > 0) timer = window.setTimeout(loadIfSeen, pauseMs);
}

function loadIfSeen() {
    if (!document.hidden) load();
}

/** After the reader has changed something. */
export function reload() {
    stage.dispatchEvent(new Event('reload'));
    return load();
}

/**
 * @param {Screen<any> | null} screen
 * @param {string} key with the same one as before, the focus and the scrolling stay
 */
export function show(screen, key = '') {
    showing = screen && {screen, key};
    if (screen) {
        document.title = `${screen.title} · kvit`;
        byId('main').setAttribute('aria-busy', 'true');
    }
    load();
}

document.addEventListener('visibilitychange', () => {
    if (showing && showing.screen.everyMs > 0) loadIfSeen();
});
