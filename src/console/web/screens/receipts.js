// Searching for receipts, the newest first.

import {Refusal, get} from '../api.js';
import {explain} from '../dialog.js';
import {h, valuesOf} from '../dom.js';
import {money, time} from '../format.js';
import {icon} from '../icons.js';
import {
    UUID, aside, card, empty, field, heading, link, pager, select, slotLink, stateBadge, table,
} from '../parts.js';
import {go, here, linkTo} from '../place.js';
import {reload} from '../stage.js';
import {t} from '../words.js';

/**
 * @typedef {import('../types.js').Receipt} Receipt
 * @typedef {import('../types.js').Page<Receipt> & {refusal?: Refusal}} Found
 * @typedef {[Found, import('../types.js').Status]} Data
 */

const STATES = ['queued', 'sent', 'review', 'done', 'failed', 'cancelled'];
const PAGE = 50, CALLS_MAX = 25;

// The form's own names for some of the server's conditions.
const FIELDS = new Map(
    [['/external_id', 'text'], ['/fn_number', 'drive'], ['/fiscal_document_number', 'number']]);

/** @param {string | undefined} local */
function moment(local) {
    const date = new Date(local || NaN);

    return isNaN(date.getTime()) ? local : date.toISOString();
}

/**
 * The one text field takes an external id, a receipt's id, or what a QR code holds.
 * @param {Record<string, string>} query
 */
function conditionsOf({text, pool, state, slot, total, from, to, drive, number}) {
    const qr = new URLSearchParams(text), isQr = qr.has('fn') && qr.has('i');

    return {
        pool, state, slot, from: moment(from), to: moment(to),
        total: total && total.replace(/[\s₽]/g, '').replace(',', '.'),
        external_id: !isQr && text,
        fn_number: isQr ? qr.get('fn') : drive,
        fiscal_document_number: isQr ? qr.get('i') : number,
    };
}

/**
 * The server bounds its work for one call, so a page may take several.
 * @param {Record<string, string>} query
 */
async function find(query) {
    /** @type {import('../types.js').Page<Receipt>} */
    const found = {items: [], next: query.after};

    for (let calls = 0; calls < CALLS_MAX && found.next !== null && found.items.length < PAGE; calls++) {
        const page = await get('v1/receipts', {...conditionsOf(query), order: 'newest',
            limit: PAGE - found.items.length, after: found.next});

        found.items.push(...page.items);
        found.next = page.next;
    }

    // A shop's own ids may be UUIDs too, so those come first.
    const [id] = UUID.exec(query.text) || [], isStillAsked = here().query.text === id;
    if (found.items.length === 0 && id && isStillAsked) location.replace(linkTo('receipts', id));
    return found;
}

/**
 * A condition that the server refuses leaves the form on the screen, to be put right.
 * @param {unknown} error
 * @returns {Found}
 */
function refused(error) {
    if (!(error instanceof Refusal) || error.problem.code !== 'bad_parameter') throw error;
    return {items: [], next: null, refusal: error};
}

/** @param {Event & {currentTarget: HTMLFormElement}} event */
function search(event) {
    const values = valuesOf(event.currentTarget);
    const target = values.drive && !values.number ? linkTo('drives', values.drive)
        : linkTo('receipts', '', values);

    event.preventDefault();
    if (target === location.hash) reload();
    else go(target);
}

/**
 * @param {Record<string, string>} query
 * @param {import('../types.js').Status} status
 * @param {Refusal} [refusal]
 */
function form(query, {pools}, refusal) {
    const wrong = (refusal && refusal.problem.errors || []).map(
        ({pointer}) => FIELDS.get(pointer) || pointer.slice(1));
    const input = (/** @type {string} */ name, more = {}) =>
        h('input', {name, value: query[name], autocomplete: 'off',
            'aria-invalid': wrong.includes(name) && 'true', ...more});
    const choice = (/** @type {string} */ name, /** @type {[string, string][]} */ options) => select(
        {name, value: query[name] || '', onchange: event => event.target.form.requestSubmit()},
        [['', t('receipts.any')], ...options]);
    const rare = ['slot', 'from', 'to', 'drive', 'number'];

    return h('form', {class: 'search card', role: 'search', onsubmit: search},
        h('div', {class: 'fields'},
            field(t('receipts.text'), input('text', {id: 'search', type: 'search'})),
            field(t('receipts.total'), input('total', {inputmode: 'decimal',
                pattern: '[0-9\\s]+([.,][0-9]{1,2})?\\s*₽?'})),
            field(t('column.state'), choice('state', STATES.map(name => [name, t(`state.${name}`)]))),
            field(t('column.pool'), choice('pool', pools.map(({name}) => [name, name]))),
            h('button', {class: 'primary'}, icon('search'), t('receipts.find'))),
        h('details', {open: rare.some(name => query[name])}, h('summary', {}, t('receipts.more')),
            h('div', {class: 'fields'},
                field(t('receipts.from'), input('from', {type: 'datetime-local'})),
                field(t('receipts.to'), input('to', {type: 'datetime-local'})),
                field(t('column.slot'), input('slot')),
                field(t('column.drive'), input('drive', {inputmode: 'numeric', pattern: '[0-9]{16}'})),
                field(t('column.document'), input('number', {type: 'number', min: 1})))));
}

/** @param {Receipt[]} receipts */
function results(receipts) {
    return table(receipts, receipt => receipt.id, [
        {title: t('receipts.external_id'), kind: 'lead', cell: ({id, external_id}) =>
            link(linkTo('receipts', id), external_id)},
        {title: t('column.state'), kind: 'plain', cell: ({state}) => stateBadge('state', state)},
        {title: t('column.total'), kind: 'figure plain', cell: ({total}) => money(total)},
        {title: t('column.operation'), kind: 'minor', cell: ({operation}) =>
            operation && t(`operation.${operation}`)},
        {title: t('column.pool'), kind: 'minor', cell: ({pool}) => pool},
        {title: t('receipt.accepted'), kind: 'whole plain', cell: ({accepted_at}) => time(accepted_at)},
        {title: t('column.slot'), kind: 'minor', cell: ({slot}) => slotLink(slot)},
        {title: t('column.document'), kind: 'figure minor', cell: ({document}) =>
            document && document.fiscal_document_number},
    ]);
}

/**
 * It is not loaded again by itself, lest its rows move from under the pointer.
 * @param {import('../place.js').Place} place
 * @returns {import('../stage.js').Screen<Data>}
 */
export function receiptsScreen({query}) {
    const isSearch = Object.keys(query).length > 0;
    const isWhole = !query.number || Boolean(query.drive);
    const nothing = (/** @type {string | null} */ next) => {
        if (!isWhole) return empty('info', t('receipts.needs_drive'));
        if (next) return empty('search', t('receipts.none_yet'));
        return isSearch ? empty('search', t('nothing_found'), t('receipts.not_found_hint'))
            : empty('receipts', t('receipts.none'), t('receipts.none_hint'));
    };
    const draw = (/** @type {Data} */ [{items, next, refusal}, status]) => [
        heading({title: t('nav.receipts'),
            tools: isSearch && aside(link(linkTo('receipts'), t('receipts.clear')))}),
        form(query, status, refusal),
        refusal ? explain(refusal)
            : card('', [items.length > 0 ? results(items) : nothing(next), pager(next, t('page.older'))]),
    ];

    return {
        title: t('nav.receipts'), everyMs: 0, draw,
        load: () => Promise.all(
            [isWhole ? find(query).catch(refused) : {items: [], next: null}, get('v1/status')]),
    };
}
