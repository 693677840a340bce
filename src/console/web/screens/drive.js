// One slot with the drive that is in it, and one drive wherever it is.

import {get} from '../api.js';
import {h} from '../dom.js';
import {time} from '../format.js';
import {aside, card, driveLink, heading, link, notice, slotLink, stateBadge, toneOf} from '../parts.js';
import {linkTo} from '../place.js';
import {t} from '../words.js';
import {archiveCard} from './archive.js';
import {gauges, healthFacts, warningBadges} from './health.js';
import {orderButton, reconcileButton, writeOffButton} from './orders.js';
import {swapGuide} from './swap.js';

/**
 * @typedef {import('../types.js').DriveInFull} Drive
 * @typedef {{slot: import('../types.js').Slot, drive: Drive | undefined,
 *   reviews: import('../types.js').Review[]}} Data
 */

/**
 * @param {string} serial
 * @param {string | undefined} highest
 * @returns {Promise<Drive>}
 */
function getDrive(serial, highest) {
    return get(`console/api/drives/${encodeURIComponent(serial)}`, {highest});
}

/** @param {Data} data */
function trouble({slot: {state, reason, detail}, reviews}) {
    const links = reviews.map(({id, kind}) => h('p', {},
        link(linkTo('reviews', id), `${t('review.title', {id: String(id)})}: ${t(`reason.${kind}`)}`)));

    if (!reason) return links.length > 0 && notice('warn', t('drive.has_reviews'), links);
    return notice(toneOf(state) === 'bad' ? 'bad' : 'warn', t(`reason.${reason}`),
        t(`meaning.${reason}`), reason === 'device_error' && aside(detail), links);
}

/** @param {Data} data */
function drawSlot(data) {
    const {slot, drive} = data;

    return [
        heading({parent: 'drives', title: slot.name,
            marks: [stateBadge('slot', slot.state), warningBadges(slot)],
            tools: [
                h('a', {class: 'button', href: linkTo('receipts', '', {slot: slot.name})},
                    t('nav.receipts')),
                drive && reconcileButton(slot.fn_number || ''),
                slot.mode === 'working' && orderButton([slot.name], 'pause'),
                slot.mode === 'paused' && orderButton([slot.name], 'resume', 'primary')]}),
        trouble(data),
        h('div', {class: 'split', 'data-key': 'slot'},
            h('div', {class: 'stack'}, drive ? [gauges(slot), archiveCard(drive.archive)]
                : notice('idle', t('drive.absent'))),
            h('div', {class: 'stack first'},
                card('', h('div', {class: 'body'}, healthFacts(slot, [
                    [t('column.drive'), driveLink(slot.fn_number)],
                    [t('column.pool'), slot.pool],
                    [t('nodes.node'), slot.node]]))),
                swapGuide(slot))),
    ];
}

/**
 * @param {import('../place.js').Place} place
 * @returns {import('../stage.js').Screen<Data>}
 */
export function slotScreen({item, query}) {
    const load = async () => {
        const [slot, {items}] = await Promise.all(
            [get('console/api/slot', {name: item}), get('v1/reviews', {slot: item, limit: 5})]);

        return {slot, reviews: items, drive: slot.fn_number && await getDrive(slot.fn_number, query.after)};
    };

    return {title: item, everyMs: 3000, load, draw: drawSlot};
}

/** @param {Drive} drive */
function drawDrive(drive) {
    return [
        heading({parent: 'drives', title: t('drive.title', {serial: drive.fn_number || ''}),
            marks: [stateBadge('service', drive.state), warningBadges(drive)],
            tools: [drive.state === 'in_service' && reconcileButton(drive.fn_number || ''),
                drive.state !== 'written_off' && writeOffButton(drive.fn_number || '')]}),
        h('div', {class: 'split'},
            h('div', {class: 'stack'}, gauges(drive), archiveCard(drive.archive)),
            h('div', {class: 'stack first'}, card('', h('div', {class: 'body'}, healthFacts(drive, [
                [t('column.slot'), slotLink(drive.slot)],
                [t('column.inn'), drive.inn],
                [t('drive.adopted'), time(drive.adopted_at)],
                [t('drive.retired'), time(drive.retired_at)]]))))),
    ];
}

/**
 * @param {import('../place.js').Place} place
 * @returns {import('../stage.js').Screen<Drive>}
 */
export function driveScreen({item, query}) {
    return {title: item, everyMs: 10000, load: () => getDrive(item, query.after), draw: drawDrive};
}
