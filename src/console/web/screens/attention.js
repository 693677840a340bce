// The top of the overview: what is stuck, why, for whom and for how much, and what to decide.

import {h} from '../dom.js';
import {duration, money, number} from '../format.js';
import {icon} from '../icons.js';
import {aside, card, link, table, toneOf} from '../parts.js';
import {linkTo} from '../place.js';
import {t} from '../words.js';

/**
 * @typedef {import('../types.js').Holdup} Holdup
 * @typedef {import('../types.js').Tally} Tally
 */

const HOLDUPS_MAX = 12;

// These stop no slot and hold up no receipt, so they come last.
const QUIET_KINDS = ['undelivered', 'sink_down', 'drive_ending', 'clock_drift', 'nodes_disagree'];

/**
 * @template T
 * @param {T[]} list
 * @param {(item: T) => number} measure
 */
function sum(list, measure) {
    return list.reduce((total, item) => total + measure(item), 0);
}

/** @param {Holdup} holdup */
function keyOf({pool, state, cause}) {
    return `${pool} ${state} ${cause}`;
}

/**
 * One for each pool and cause, the dearest first.
 * @param {Holdup[]} holdups
 */
function merged(holdups) {
    /** @type {Map<string, Holdup>} */
    const byKey = new Map();

    for (const holdup of holdups) {
        const {count, total, age_ms} = byKey.get(keyOf(holdup)) || {count: 0, total: 0, age_ms: 0};
        byKey.set(keyOf(holdup), {...holdup, count: count + holdup.count,
            total: total + holdup.total, age_ms: Math.max(age_ms, holdup.age_ms)});
    }
    return [...byKey.values()].sort((a, b) => b.total - a.total);
}

/**
 * Where it can be put right.
 * @param {Holdup} holdup
 * @param {string[]} kinds of the open reviews
 */
function remedy({pool, state, cause = ''}, kinds) {
    if (cause === 'pool_held') return linkTo('reviews', '', {kind: cause});
    if (state === 'review') return linkTo('reviews', '', {kind: kinds.includes(cause) && cause});
    if (cause === 'after') return linkTo('receipts', '', {pool, state});
    return linkTo('drives', '', {pool});
}

/**
 * @param {Holdup[]} stuck
 * @param {string[]} kinds of the open reviews
 */
function holdupTable(stuck, kinds) {
    const rest = stuck.slice(HOLDUPS_MAX);

    return [table(stuck.slice(0, HOLDUPS_MAX), keyOf, [
        {title: t('stuck.why'), kind: 'lead', cell: holdup =>
            link(remedy(holdup, kinds), t(holdup.cause ? `reason.${holdup.cause}` : 'state.review'))},
        {title: t('stuck.whom'), kind: 'broad', cell: ({pool, inn, accounts}) =>
            h('div', {class: 'marks'}, pool, aside([t('inn', {inn}), ...accounts].join(' · ')))},
        {title: t('stuck.age'), kind: 'figure', cell: ({age_ms}) => duration(age_ms)},
        {title: t('stuck.count'), kind: 'figure', cell: ({pool, state, count}) =>
            link(linkTo('receipts', '', {pool, state}), number(count))},
        {title: t('column.total'), kind: 'figure', cell: ({total}) => h('b', {}, money(total))},
    ]), rest.length > 0 && h('footer', {class: 'aside'}, t('stuck.rest',
        {count: sum(rest, each => each.count), total: money(sum(rest, each => each.total))}))];
}

/** @param {Tally} tally */
function task({kind, count, overdue, first, age_ms}) {
    const href = count === 1 ? linkTo('reviews', first) : linkTo('reviews', '', {kind});

    return h('a', {class: 'task', href, 'data-key': kind},
        h('b', {class: overdue > 0 ? 'count bad' : 'count warn'}, number(count)),
        h('div', {}, h('strong', {}, t(`reason.${kind}`)),
            aside(t('stuck.longest', {time: duration(age_ms)}),
                overdue > 0 && [' · ', h('span', {class: 'late'}, t('stuck.overdue'))])),
        icon('next'));
}

/**
 * @param {Holdup[]} stuck
 * @param {import('../types.js').Attention} needs
 * @param {number} slotsOut
 */
function verdict(stuck, {receipts, reviews}, slotsOut) {
    const count = sum(stuck, each => each.count), open = sum(reviews, each => each.count);
    const moving = sum(receipts, each => each.count) - count;
    const remarks = [
        count > 0 && t('verdict.stuck', {count, total: money(sum(stuck, each => each.total))}),
        open > 0 && t('verdict.reviews', {count: open}),
        slotsOut > 0 && t('verdict.slots', {count: slotsOut}),
    ].filter(Boolean);
    const calm = remarks.length > 0 ? 'warn' : 'good';
    const [title = t('verdict.calm'), ...others] = remarks;

    return h('header', {class: `verdict ${count > 0 ? 'bad' : calm}`},
        h('span', {class: 'seal'}, icon(remarks.length > 0 ? 'alert' : 'check')),
        h('div', {}, h('h1', {}, title), h('p', {}, [...others,
            count === 0 && t('verdict.none_stuck'),
            moving > 0 && t('verdict.moving', {count: moving})].filter(Boolean).join(' · '))));
}

/**
 * @param {import('../types.js').Attention} needs
 * @param {import('../types.js').Cell[]} slots
 */
export function attention(needs, slots) {
    const stuck = merged(needs.receipts.filter(holdup => holdup.stuck));
    const rank = (/** @type {Tally} */ {kind}) => Number(QUIET_KINDS.includes(kind));
    const tasks = [...needs.reviews].sort((a, b) => rank(a) - rank(b) || b.age_ms - a.age_ms);
    const slotsOut = slots.filter(([, state]) => ['warn', 'bad'].includes(toneOf(state))).length;

    return [
        verdict(stuck, needs, slotsOut),
        stuck.length > 0 && card(t('overview.stuck'), holdupTable(stuck, tasks.map(({kind}) => kind))),
        tasks.length > 0 && card(t('overview.tasks'), h('div', {class: 'tasks'}, tasks.map(task))),
    ];
}
