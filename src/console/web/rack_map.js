// Every slot as one cell. A rack whose slots are as they were is not drawn again.

import {h, stamped} from './dom.js';
import {number} from './format.js';
import {toneOf} from './parts.js';
import {linkTo} from './place.js';
import {language, t} from './words.js';

/** @typedef {import('./types.js').Cell} Cell */

export const SLOT_STATES = ['ready', 'busy', 'starting', 'recovering', 'offline', 'spent',
    'blocked', 'paused', 'retiring', 'vacant'];

const ROOMY_MAX = 240; // slots; beyond it the cells are small, and a rack takes a whole row

/**
 * The slots of each device, and under "" the devices that have only one.
 * @param {Cell[]} cells
 */
function racksOf(cells) {
    /** @type {Map<string, Cell[]>} */
    const racks = new Map();

    for (const cell of cells) {
        const name = cell[0].slice(0, Math.max(cell[0].indexOf('/'), 0));
        const rack = racks.get(name) || [];
        rack.push(cell);
        racks.set(name, rack);
    }
    return racks;
}

/**
 * Tab stops once at a rack, and the arrows move within it.
 * @param {KeyboardEvent & {target: HTMLElement, currentTarget: HTMLElement}} event
 */
function move(event) {
    const cells = /** @type {HTMLElement[]} */ ([...event.currentTarget.children]);
    const across = cells.filter(cell => cell.offsetTop === cells[0].offsetTop).length;
    const step = {ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across}[event.key];

    if (!step) return;
    event.preventDefault();
    (cells[cells.indexOf(event.target) + step] || event.target).focus();
}

/** @param {string} state */
function classOf(state) {
    return state === 'busy' ? 'cell forming' : `cell ${toneOf(state)}`;
}

/**
 * @param {Cell} cell
 * @param {number} index
 */
function drawCell([name, state, reason], index) {
    const why = reason ? ` · ${t(`reason.${reason}`)}` : '';

    return h('a', {
        class: classOf(state),
        href: linkTo('slots', name),
        title: `${name}: ${t(`slot.${state}`)}${why}`,
        tabindex: index === 0 ? 0 : -1,
        'data-stamp': `${language()} ${name} ${state} ${reason}`,
    });
}

/** @param {[string, Cell[]]} rack */
function drawRack([name, cells]) {
    const working = cells.filter(([, state]) => state === 'ready' || state === 'busy').length;
    const rack = h('div', {class: cells.length > ROOMY_MAX ? 'rack long' : 'rack', 'data-key': name});

    return stamped(rack, `${language()} ${cells.join(' ')}`, () => [
        h('header', {}, h('h3', {}, name || t('map.single')),
            h('span', {class: working < cells.length ? 'short' : ''}, `${working}/${cells.length}`)),
        h('div', {class: 'cells', onkeydown: move}, cells.map(drawCell)),
    ]);
}

/** @param {Cell[]} cells */
export function rackMap(cells) {
    return h('div', {class: cells.length > ROOMY_MAX ? 'racks dense' : 'racks'},
        [...racksOf(cells)].map(drawRack));
}

/** @param {Cell[]} cells */
export function rackLegend(cells) {
    return h('div', {class: 'legend'}, SLOT_STATES.map(state => {
        const count = cells.filter(cell => cell[1] === state).length;

        return (count > 0 || state === 'ready' || state === 'busy') &&
            h('a', {href: linkTo('drives', '', {state}), 'data-key': state},
                h('i', {class: classOf(state)}), t(`slot.${state}`),
                h('b', {}, number(count)));
    }));
}
