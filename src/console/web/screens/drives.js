// The slots with their drives, those in trouble first; and the drives that have been taken out.

import {getAll, session} from '../api.js';
import {Choice} from '../choice.js';
import {h} from '../dom.js';
import {number, time} from '../format.js';
import {
    aside, card, driveLink, empty, filter, heading, pager, slotLink, stateBadge, table, tabs, toneOf,
} from '../parts.js';
import {SLOT_STATES} from '../rack_map.js';
import {t} from '../words.js';
import {daysLeft, needsCare, warningBadges} from './health.js';
import {orderButton} from './orders.js';

/**
 * @typedef {import('../types.js').Slot} Slot
 * @typedef {import('../types.js').Drive} Drive
 */

const PAGE = 120; // a whole rack

/** @param {Slot} slot */
function deviceOf({name}) {
    return name.split('/')[0];
}

/**
 * The lower, the more it needs a person. One that is merely busy keeps its place.
 * @param {Slot} slot
 */
function urgency(slot) {
    const rank = ['bad', 'warn', 'idle'].indexOf(toneOf(slot.state));

    if (rank >= 0) return rank;
    return needsCare(slot) ? 3 : 4;
}

/**
 * @param {Slot[]} slots
 * @param {Choice<Slot> | false} choice
 */
function slotTable(slots, choice) {
    return table(slots, slot => slot.name, [
        choice && choice.column(slots),
        {title: t('column.slot'), kind: 'lead', cell: ({name}) => slotLink(name)},
        {title: t('column.state'), kind: 'broad', cell: slot => h('div', {class: 'marks'},
            stateBadge('slot', slot.state), slot.reason && aside(t(`reason.${slot.reason}`)),
            warningBadges(slot))},
        {title: t('column.pool'), kind: 'minor', cell: ({pool}) => pool},
        {title: t('column.drive'), kind: 'minor whole', cell: ({fn_number}) => fn_number},
        {title: t('column.shift'), kind: 'figure minor', cell: slot => slot.shift_number},
        {title: t('drive.days_left'), kind: 'figure', cell: daysLeft},
        {title: t('drive.documents_left'), kind: 'figure', cell: slot => number(slot.documents_left)},
        {title: t('drive.ofd'), kind: 'figure', cell: slot => number(slot.ofd_backlog)},
    ]);
}

/** @param {Slot[]} chosen */
function bulkOrders(chosen) {
    const names = chosen.map(slot => slot.name);

    return chosen.every(slot => slot.mode === 'vacant') ? orderButton(names, 'adopt', 'primary')
        : [orderButton(names, 'pause'), orderButton(names, 'resume'), orderButton(names, 'retire')];
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {string | undefined} after
 * @returns {[Row[], number | null]}
 */
function pageOf(rows, after) {
    const first = Number(after) || 0;

    return [rows.slice(first, first + PAGE), rows.length > first + PAGE ? first + PAGE : null];
}

/** @param {import('../dom.js').Child} filters */
function head(filters) {
    return [
        heading({title: t('nav.drives')}),
        h('div', {class: 'toolbar'},
            tabs('view', [['slots', t('drives.in_slots')], ['former', t('drives.former')]]), filters),
    ];
}

/**
 * @param {Slot[]} slots
 * @param {Record<string, string>} query
 * @param {Choice<Slot> | false} choice
 */
function drawSlots(slots, {state, pool, device, after}, choice) {
    const matching = slots
        .filter(slot => (!state || slot.state === state) && (!pool || slot.pool === pool) &&
            (!device || deviceOf(slot) === device))
        .sort((a, b) => urgency(a) - urgency(b));
    const [shown, next] = pageOf(matching, after);
    /** @type {(names: string[]) => [string, string][]} */
    const options = names => [...new Set(names)].map(name => [name, name]);
    const nothing = slots.length > 0 ? empty('search', t('nothing_found'))
        : empty('drives', t('drives.none'), t('drives.none_hint'));

    return [
        head([
            filter('state', t('drives.any_state'), SLOT_STATES.map(name => [name, t(`slot.${name}`)])),
            filter('pool', t('drives.any_pool'), options(slots.map(slot => slot.pool))),
            filter('device', t('drives.any_device'), options(slots.map(deviceOf)))]),
        choice && choice.bar(shown, bulkOrders, next ? async () => matching : undefined),
        card('', [shown.length > 0 ? slotTable(shown, choice) : nothing, pager(next)]),
    ];
}

/**
 * @param {Drive[]} drives
 * @param {Record<string, string>} query
 */
function drawFormer(drives, {after}) {
    const [shown, next] = pageOf(drives.filter(({state}) => state !== 'in_service').reverse(), after);

    return [head(null), card('', shown.length === 0 ? empty('drives', t('drives.no_former')) : [
        table(shown, drive => drive.fn_number, [
            {title: t('column.drive'), kind: 'lead', cell: drive => driveLink(drive.fn_number)},
            {title: t('column.state'), cell: ({state}) => stateBadge('service', state)},
            {title: t('column.slot'), cell: ({slot}) => slotLink(slot)},
            {title: t('drive.adopted'), kind: 'minor', cell: drive => time(drive.adopted_at, 'date')},
            {title: t('drive.retired'), cell: drive => time(drive.retired_at, 'date')},
            {title: t('drive.last_document'), kind: 'figure', cell: drive => drive.last_document_number},
        ]), pager(next)])];
}

/**
 * @param {import('../place.js').Place} place
 * @returns {import('../stage.js').Screen<any[]>}
 */
export function drivesScreen({query}) {
    const choice = !session.read_only && new Choice((/** @type {Slot} */ slot) => slot.name);
    const isFormer = query.view === 'former';

    return {
        title: t('nav.drives'),
        everyMs: 10000,
        load: () => getAll(isFormer ? 'v1/drives' : 'v1/slots'),
        draw: rows => isFormer ? drawFormer(rows, query) : drawSlots(rows, query, choice),
    };
}
