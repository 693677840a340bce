// A receipt as its buyer would see it.

import {h, svg} from '../dom.js';
import {amount, number, registerTime} from '../format.js';
import {t} from '../words.js';

/**
 * @typedef {import('../types.js').Paper} Paper
 * @typedef {import('../types.js').Receipt} Receipt
 */

const QUIET_ZONE = 4; // modules

/**
 * @param {string} name
 * @param {string | number | undefined} value
 * @param {string} [kind]
 */
function line(name, value, kind = '') {
    return value !== undefined && value !== '' &&
        h('div', {class: `line ${kind}`}, h('span', {}, name), h('span', {}, value));
}

/** @param {string[]} rows */
function qrCode(rows) {
    const side = rows.length + 2 * QUIET_ZONE;
    const runs = rows.flatMap((row, y) => [...row.matchAll(/1+/g)].map(
        ({0: {length}, index}) => `M${index},${y}h${length}v1h-${length}z`));

    return svg('svg', {class: 'qr', role: 'img', 'aria-label': t('paper.qr'),
        viewBox: `${-QUIET_ZONE} ${-QUIET_ZONE} ${side} ${side}`}, svg('path', {d: runs.join('')}));
}

/** @param {import('../types.js').Item} item */
function itemLines({name, price, quantity, sum, vat, method, unit, supplier_inn, marked}) {
    return h('div', {class: 'item'},
        h('div', {class: 'name'}, marked && '[M] ', name),
        line(`${number(quantity, 6)} ${unit || ''} × ${amount(price)}`, amount(sum)),
        line(t(`method.${method}`), t(`vat.${vat}`), 'faint'),
        line(t('paper.supplier_inn'), supplier_inn, 'faint'));
}

/** @param {Paper} content */
function contentLines(content) {
    const {items, total, payments, vats, tax_system, correction} = content;

    return [
        items.length > 0 && h('section', {}, items.map(itemLines)),
        h('section', {}, line(t('paper.total'), amount(total), 'total'),
            Object.entries(payments).map(([kind, sum]) => line(t(`payment.${kind}`), amount(sum))),
            vats.map(({vat, turnover, sum}) =>
                line(t(turnover ? `turnover.${vat}` : `vat.${vat}`), amount(sum)))),
        h('section', {},
            correction !== undefined && line(t('paper.correction'), t(`correction.${correction}`)),
            tax_system !== undefined && line(t('paper.tax_system'), t(`tax.${tax_system}`)),
            line(t('paper.cashier'), content.cashier), line(t('paper.buyer'), content.buyer),
            line(t('paper.buyer_inn'), content.buyer_inn), line(t('paper.contact'), content.contact),
            line(t('paper.sender'), content.sender), line(t('paper.extra'), content.extra)),
    ];
}

/**
 * @param {Receipt} receipt
 * @param {import('../types.js').Dossier} dossier
 */
export function paper({operation, total, document}, {inn, fns_site, paper: content, qr}) {
    return h('article', {class: document ? 'paper' : 'paper draft'},
        h('header', {}, h('h2', {}, t('paper.title')),
            h('div', {}, operation && t(`operation.${operation}`)),
            h('div', {}, inn && t('inn', {inn})),
            content && [h('div', {}, content.address), h('div', {}, content.place)]),
        content ? contentLines(content) : h('section', {},
            total !== undefined && line(t('paper.total'), amount(total), 'total'),
            h('div', {class: 'faint'}, t('paper.no_content'))),
        document ? h('section', {},
            line(t('paper.time'), registerTime(document.receipt_datetime)),
            line(t('column.shift'), document.shift_number),
            line(t('paper.in_shift'), document.fiscal_receipt_number),
            line(t('paper.registration'), document.ecr_registration_number),
            line(t('paper.fn'), document.fn_number),
            line(t('paper.fd'), document.fiscal_document_number),
            line(t('paper.fp'), document.fiscal_document_attribute),
            line(t('paper.fns_site'), fns_site), qr && qrCode(qr))
            : h('section', {class: 'unsigned'}, t('paper.unsigned')));
}
