// Counts and sums of the receipts that are done, for a range of days.

import {get} from '../api.js';
import {h, valuesOf} from '../dom.js';
import {money, number, time} from '../format.js';
import {aside, card, driveLink, empty, field, heading, pager, select, table} from '../parts.js';
import {go, linkTo} from '../place.js';
import {reload} from '../stage.js';
import {t} from '../words.js';

/**
 * @typedef {{day?: string, month?: string, pool?: string, fn_number?: string, operation: string,
 *   reversal?: boolean, vat?: string, payment?: string, receipts: number, sum: number,
 *   vat_sum?: number, net: number}} Row
 * @typedef {import('../types.js').Page<Row>} Rows
 * @typedef {[totals: Rows, details: Rows, status: import('../types.js').Status]} Data
 */

const GROUPS = ['day', 'month', 'pool', 'drive'];
const SPLITS = ['operation', 'vat', 'payment'];
const ROWS_MAX = 1000;

// In the order of their fiscal codes, which the words go by.
const RATES = ['vat20', 'vat10', 'vat120', 'vat110', 'vat0', 'none', 'vat5', 'vat7', 'vat105', 'vat107',
    'vat22', 'vat122'];

/**
 * @param {Record<string, string>} query
 * @param {string[]} groups
 * @returns {Promise<Rows>}
 */
function load({pool = '', from, to = '', after = ''}, groups) {
    const parameters = [...Object.entries({pool, from, to, after}), ...groups.map(by => ['by', by])];

    return get(`v1/report?${new URLSearchParams(parameters)}`);
}

/** @param {Event & {currentTarget: HTMLFormElement}} event */
function ask(event) {
    const target = linkTo('reports', '', valuesOf(event.currentTarget));

    event.preventDefault();
    if (target === location.hash) reload();
    else go(target);
}

/**
 * @param {Record<string, string>} query
 * @param {import('../types.js').Status} status
 */
function form(query, {pools}) {
    const day = (/** @type {string} */ name, more = {}) =>
        h('input', {name, type: 'date', value: query[name], min: '1970-01-01', max: '9999-12-31', ...more});
    const choice = (/** @type {string} */ name, /** @type {[string, string][]} */ options) => select(
        {name, value: query[name] || '', onchange: event => event.target.form.requestSubmit()}, options);

    return h('form', {class: 'search card', onsubmit: ask}, h('div', {class: 'fields'},
        field(t('column.pool'), choice('pool', ['', ...pools.map(({name}) => name)].map(
            name => [name, name || t('receipts.any')]))),
        field(t('reports.from'), day('from', {required: true})),
        field(t('reports.to'), day('to')),
        field(t('reports.split'), choice('split', SPLITS.map(name => [name, t(`by.${name}`)]))),
        field(t('reports.group'), choice('group', GROUPS.map(name => [name, t(`by.${name}`)]))),
        h('button', {class: 'primary'}, t('reports.show'))));
}

/** @param {Row} row */
function groupOf({day, month, pool, fn_number}) {
    if (day) return time(`${day}T12:00`, 'date');
    return month ? time(`${month}-01T12:00`, 'month') : pool || driveLink(fn_number);
}

/** @param {Row} row */
function operationOf({operation, reversal}) {
    return [t(operation === 'unknown' ? 'reports.unstated' : `operation.${operation}`),
        reversal && aside(t('reports.reversal'))];
}

/** @param {Row} row */
function shareOf({vat, payment}) {
    if ((vat || payment) === 'unstated') return t('reports.unstated');
    return vat ? t(`vat.${RATES.indexOf(vat) + 1}`) : t(`payment.${payment}`);
}

/**
 * @param {Row[]} rows
 * @param {string} split
 * @param {string} [group]
 */
function figures(rows, split, group) {
    return table(rows, () => undefined, [
        group !== undefined && {title: t(`by.${group}`), kind: 'lead', cell: groupOf},
        {title: t('column.operation'), kind: group ? 'plain' : 'lead', cell: operationOf},
        split !== 'operation' && {title: t(`by.${split}`), kind: 'plain', cell: shareOf},
        {title: t('reports.receipts'), kind: 'figure', cell: ({receipts}) => number(receipts)},
        {title: t('column.total'), kind: 'figure whole', cell: ({sum}) => money(sum)},
        split !== 'payment' && {title: t('reports.vat'), kind: 'figure whole', cell: ({vat_sum}) =>
            money(vat_sum)},
    ]);
}

/**
 * @param {Record<string, string>} query
 * @param {Data} data
 */
function results({split, group}, [totals, {items, next}]) {
    const net = totals.items.reduce((kopecks, row) => kopecks + Math.round(row.net * 100), 0) / 100;

    if (totals.items.length === 0) return card('', empty('reports', t('reports.none'), t('reports.clock')));
    return [
        card(t('reports.in_all'), figures(totals.items, split), aside(t('reports.net', {sum: money(net)}))),
        card(t('reports.details'), [figures(items.slice(0, ROWS_MAX), split, group), pager(next)],
            aside(items.length > ROWS_MAX ? t('reports.cut', {shown: ROWS_MAX}) : t('reports.clock'))),
    ];
}

/**
 * By default, this month day by day.
 * @param {import('../place.js').Place} place
 * @returns {import('../stage.js').Screen<Data>}
 */
export function reportsScreen(place) {
    const now = new Date(), from = `${now.getFullYear()}-${String(now.getMonth() + 1).padStart(2, '0')}-01`;

    /** @type {Record<string, string>} */
    const query = {from, group: GROUPS[0], split: SPLITS[0], ...place.query};

    if (query.to && query.to < query.from) [query.from, query.to] = [query.to, query.from];
    return {
        title: t('nav.reports'), everyMs: 0,
        load: () => Promise.all([load({...query, after: ''}, [query.split]),
            load(query, [query.split, query.group]), get('v1/status')]),
        draw: data => [heading({title: t('nav.reports')}), form(query, data[2]), results(query, data)],
    };
}
