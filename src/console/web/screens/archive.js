// A page of a drive's archive, as the store knows it.

import {h} from '../dom.js';
import {money, registerTime} from '../format.js';
import {aside, badge, card, empty, link, pager, reviewLink, table} from '../parts.js';
import {linkTo} from '../place.js';
import {t} from '../words.js';

/**
 * @typedef {import('../types.js').KnownDocument} KnownDocument
 * @typedef {{from: number, to: number, known?: KnownDocument}} Row
 */

/**
 * From the newest. A run of numbers that the store has nothing for is one row.
 * @param {import('../types.js').Archive} archive
 */
function rowsOf({from, to, documents}) {
    /** @type {Row[]} */
    const rows = [];

    for (let number = to; number >= from; number--) {
        const all = documents.filter(each => each.fiscal_document_number === number);
        const known = all.find(each => each.receipt) || all.pop(), last = rows[rows.length - 1];

        if (!known && last && !last.known) last.from = number;
        else rows.push({from: number, to: number, known});
    }
    return rows;
}

/** @param {Row} row */
function nature({known}) {
    if (!known) return aside(t('archive.other'));
    if (known.receipt) return link(linkTo('receipts', known.receipt), known.external_id);
    return h('div', {class: 'marks'}, badge('warn', t(`reason.${known.finding}`)),
        reviewLink(known.review));
}

/** @param {import('../types.js').Archive} archive */
export function archiveCard(archive) {
    const rows = rowsOf(archive), isLast = archive.from <= archive.first_contact + 1;
    /** @type {(cell: (known: KnownDocument) => import('../dom.js').Child) => (row: Row) => any} */
    const ifKnown = cell => ({known}) => known && cell(known);

    return card(t('archive.title'), [
        rows.length === 0 ? empty('receipts', t('archive.none')) : table(rows, row => row.to, [
            {title: t('column.document'), kind: 'whole', cell: ({from, to}) =>
                from === to ? to : `${from}–${to}`},
            {title: t('archive.what'), kind: 'lead', cell: nature},
            {title: t('column.operation'), kind: 'minor', cell: ifKnown(({operation}) =>
                operation && t(`operation.${operation}`))},
            {title: t('column.total'), kind: 'figure', cell: ifKnown(({total}) => money(total))},
            {title: t('column.register_time'), kind: 'whole', cell: ifKnown(known =>
                registerTime(known.receipt_datetime))},
        ]),
        isLast && h('footer', {class: 'aside'},
            t('archive.first_contact', {number: String(archive.first_contact)})),
        pager(isLast ? null : archive.from - 1, t('page.older')),
    ]);
}
