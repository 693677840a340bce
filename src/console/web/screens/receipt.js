// One receipt: why it waits, its paper form, and its timeline of attempts and deliveries.

import {get} from '../api.js';
import {h} from '../dom.js';
import {latency, money, time} from '../format.js';
import {
    aside, card, driveLink, facts, heading, link, notes, notice, reviewLink, slotLink, stateBadge, toneOf,
} from '../parts.js';
import {linkTo} from '../place.js';
import {t} from '../words.js';
import {paper} from './paper.js';

/**
 * @typedef {import('../types.js').ReceiptInFull} Receipt
 * @typedef {import('../types.js').Dossier} Dossier
 */

/** @param {import('../types.js').Delivery} delivery */
function deliveryLine({subscription, fate, attempts, due_at, review}) {
    return h('div', {class: 'delivery'}, stateBadge('fate', fate),
        link(linkTo('exchange'), subscription),
        attempts > 0 && aside(t('receipt.attempts', {count: attempts}),
            due_at && ` · ${t('receipt.next_attempt', {time: time(due_at, 'second')})}`),
        reviewLink(review));
}

/**
 * @param {Receipt} receipt
 * @param {Dossier} dossier
 */
function timeline({history, accepted_at}, {deliveries}) {
    let attempts = 0;
    const entry = (/** @type {import('../types.js').Change} */ change) => {
        const {version, state, at, slot, reason, detail} = change;
        const isFirst = version === 1 && state === 'queued';

        if (state === 'sent') attempts++;
        return h('li', {class: toneOf(state)},
            h('strong', {}, isFirst ? t('receipt.accepted') : t(`change.${state}`, {attempts})),
            state === 'sent' && [' ', slotLink(slot)],
            aside(time(at), !isFirst && ` · +${latency(Date.parse(at) - Date.parse(accepted_at))}`),
            reason && h('p', {}, t(`meaning.${reason}`)), detail && aside(detail),
            deliveries.filter(each => each.version === version).map(deliveryLine));
    };

    return card(t('receipt.timeline'), [
        history.length > 0 ? h('ol', {class: 'timeline'}, history.map(entry))
            : h('div', {class: 'body aside'}, t('receipt.no_history')),
        deliveries.some(({fate}) => fate === 'passed') &&
            h('footer', {class: 'aside'}, t('receipt.passed_note')),
    ]);
}

/**
 * @param {Receipt} receipt
 * @param {Dossier} dossier
 */
function standing({pool, state, waiting, error}, {reviews}) {
    const links = reviews.map(id => h('p', {},
        link(linkTo('reviews', id), t('review.title', {id: String(id)}))));

    if (error) return notice('bad', t(`reason.${error.code}`), error.detail, links);
    if (!waiting) return links.length > 0 && notice('warn', t('receipt.has_reviews'), links);
    const isUsual = ['in_queue', 'on_slot', 'held', 'after'].includes(waiting.reason);
    const lacksSlot = ['slots_down', 'no_slot'].includes(waiting.reason);
    return notice(isUsual ? toneOf(state) : 'warn', t(`reason.${waiting.reason}`),
        t(`meaning.${waiting.reason}`), links,
        lacksSlot && h('p', {}, link(linkTo('drives', '', {pool}), t('receipt.to_slots', {pool}))));
}

/** @param {Receipt} receipt */
function details(receipt) {
    const {pool, after, repairs, reversals, document, request} = receipt;
    const receiptLink = (/** @type {string} */ id) => h('div', {}, link(linkTo('receipts', id), id));

    return card(t('receipt.details'), h('div', {class: 'body'}, facts([
        [t('receipt.id'), h('code', {}, receipt.id)],
        [t('column.pool'), pool],
        [t('column.slot'), slotLink(receipt.slot)],
        [t('column.drive'), document && driveLink(document.fn_number)],
        [t('receipt.pinned'), slotLink(receipt.pinned_slot)],
        [t('receipt.after'), after && link(linkTo('receipts', '', {pool, text: after}), after)],
        [t('receipt.priority'), receipt.priority],
        [t('receipt.correlation'), receipt.correlation_id],
        [t('receipt.repairs'), repairs && receiptLink(repairs)],
        [t('receipt.reversals'), reversals && reversals.map(receiptLink)],
        [t('receipt.warnings'), notes(receipt.warnings)],
    ]), Boolean(request) && h('details', {}, h('summary', {}, t('receipt.request')),
        h('pre', {tabindex: 0}, JSON.stringify(request, null, 2)))));
}

/** @param {[Receipt, Dossier]} data */
function draw([receipt, dossier]) {
    return [
        heading({parent: 'receipts', title: receipt.external_id,
            marks: [aside(money(receipt.total)), stateBadge('state', receipt.state)]}),
        standing(receipt, dossier),
        h('div', {class: 'split receipt', 'data-key': 'receipt'},
            h('div', {class: 'stack'}, timeline(receipt, dossier), details(receipt)),
            paper(receipt, dossier)),
    ];
}

/**
 * @param {import('../place.js').Place} place
 * @returns {import('../stage.js').Screen<[Receipt, Dossier]>}
 */
export function receiptScreen({item}) {
    const path = `receipts/${encodeURIComponent(item)}`;

    return {
        title: t('paper.title'), everyMs: 3000, draw,
        load: () => Promise.all([get(`v1/${path}`), get(`console/api/${path}`)]),
    };
}
