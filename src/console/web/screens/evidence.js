// What a review rests on: the store's view beside the archive's, or a rejected command.

import {post, session} from '../api.js';
import {ask} from '../dialog.js';
import {h} from '../dom.js';
import {money, registerTime} from '../format.js';
import {
    aside, badge, button, card, driveLink, facts, field, link, notes, notice, stateBadge,
} from '../parts.js';
import {linkTo} from '../place.js';
import {t} from '../words.js';

/**
 * @typedef {import('../types.js').Review} Review
 * @typedef {import('../types.js').Finding} Finding
 * @typedef {import('../dom.js').Child} Child
 */

const INDENT_MAX = 8; // levels

/**
 * Marks what the archive shows, if the store has something else.
 * @param {Child} shown
 * @param {unknown} found
 * @param {unknown} recorded
 */
function against(shown, found, recorded) {
    const differs = found !== undefined && recorded !== undefined && found !== recorded;

    return differs ? h('mark', {title: t('evidence.differs')}, shown) : shown;
}

/**
 * @param {Finding} found
 * @param {import('../types.js').Evidence['store']} store
 */
function documentFacts(found, store) {
    const {operation, total, marker} = found;

    return [
        h('h3', {}, t('document.number', {number: String(found.fiscal_document_number)}),
            badge(found.candidate ? 'busy' : 'warn',
                t(found.candidate ? 'evidence.candidate' : `reason.${found.finding}`))),
        facts([
            [t('column.operation'),
                operation && against(t(`operation.${operation}`), operation, store.operation)],
            [t('column.total'), against(money(total), total, store.total)],
            [t('evidence.marker'), found.short_record ? t('evidence.short') : against(
                marker ? h('code', {}, marker) : t('evidence.no_marker'), marker || '', store.marker)],
            [t('column.register_time'), registerTime(found.receipt_datetime)],
            [t('column.sign'), found.fiscal_document_attribute || ''],
        ]),
    ];
}

/** @param {Review} review */
function storeView({kind, receipt, evidence: {fn_number, store}}) {
    const noReceipt = () => kind !== 'duplicate' ? aside(t('evidence.no_receipt')) : aside(
        t('evidence.formed_before'), ' ',
        link(linkTo('reviews', '', {kind: 'repair'}), t('evidence.to_repairs')));

    return [
        facts([
            [t('column.drive'), driveLink(fn_number)],
            [t('drive.last_document'), store.last_document_number],
        ]),
        receipt && h('h3', {}, link(linkTo('receipts', receipt), store.external_id),
            store.state && stateBadge('state', store.state)),
        receipt ? facts([
            [t('column.operation'), store.operation && t(`operation.${store.operation}`)],
            [t('column.total'), money(store.total)],
            [t('evidence.marker'), fn_number && h('code', {}, store.marker)],
            [t('column.pool'), store.pool],
        ]) : noReceipt(),
    ];
}

/** @param {import('../types.js').Evidence} evidence */
function archiveView({fn_number, store, archive, documents}) {
    const serial = archive.fn_number || (documents.length > 0 ? documents[0].fn_number : undefined);
    const last = archive.last_document_number;

    return [
        facts([
            [t('column.drive'), against(serial, serial, fn_number)],
            [t('drive.last_document'), against(last, last, store.last_document_number)],
        ]),
        documents.map(found => documentFacts(found, store)),
        !serial && last === undefined && aside(t('evidence.unread')),
    ];
}

/**
 * @param {import('../types.js').Side} side
 * @param {import('../types.js').Side} [other] whose figures it is held against
 */
function sideFacts(side, other = {}) {
    const {receipt, operation, total, marker, fiscal_document_attribute: sign} = side;

    return facts([
        [t('column.operation'),
            operation && against(t(`operation.${operation}`), operation, other.operation)],
        [t('column.total'), against(money(total), total, other.total)],
        [t('column.sign'), against(String(sign), sign, other.fiscal_document_attribute)],
        [t('paper.title'), receipt && link(linkTo('receipts', receipt), side.external_id)],
        [t('evidence.marker'), marker && h('code', {}, marker)],
        [t('column.register_time'), registerTime(side.receipt_datetime)],
    ]);
}

/** @param {import('../types.js').Difference} each */
function differenceView({fiscal_document_number: number, difference, store, archive}) {
    const title = t('document.number', {number: String(number)});
    const none = difference !== 'unreadable' && aside(t('evidence.none_here'));

    return h('div', {class: 'halves evidence'},
        card(t('evidence.store'), h('div', {class: 'body'},
            h('h3', {}, title), store ? sideFacts(store) : aside(t('evidence.none_here')))),
        card(t('evidence.archive'), h('div', {class: 'body'},
            h('h3', {}, title, badge('warn', t(`difference.${difference}`))),
            archive ? sideFacts(archive, store) : none)));
}

/** @param {Review} review */
export function comparison(review) {
    const {fn_number, documents, differences} = review.evidence;
    const hasDrive = Boolean(fn_number) || documents.length > 0;

    if (differences) return differences.map(differenceView);
    return (hasDrive || review.receipt) && h('div', {class: 'halves evidence'},
        card(t('evidence.store'), h('div', {class: 'body'}, storeView(review))),
        hasDrive && card(t('evidence.archive'), h('div', {class: 'body'}, archiveView(review.evidence))));
}

/**
 * A member a line, if it is JSON. Every value stays as it is written.
 * @param {string} text
 */
function indented(text) {
    let depth = 0;
    const line = (/** @type {number} */ step) => `\n${'  '.repeat(Math.min(depth += step, INDENT_MAX))}`;

    try {
        JSON.parse(text);
    } catch (error) {
        return text;
    }
    return text.replace(/"(?:[^"\\]|\\.)*"|\s+|[{}[\],:]/g, token => {
        if ('{['.includes(token)) return token + line(1);
        if ('}]'.includes(token)) return line(-1) + token;
        return {',': `,${line(0)}`, ':': ': '}[token] || token.trim();
    });
}

/**
 * The text is sent as typed: parsing it here would round its numbers.
 * @param {Review} review
 * @param {string} text
 */
function correct(review, text) {
    ask({
        action: t('action.correct'),
        subject: review.subject || '',
        content: [notice('busy', t('decision.consequence'), t('command.correct_hint')),
            field(t('command.text'), h('textarea',
                {name: 'text', class: 'code', rows: 12, required: true, spellcheck: 'false'}, text))],
        submit: values =>
            post(`v1/reviews/${review.id}/command?review_version=${review.version}`, values.text),
    });
}

/**
 * @param {Review} review
 * @param {import('../types.js').RejectedCommand} command
 */
export function rejectedCommand(review, command) {
    const text = indented(command.correction || command.body || '');
    const {code, detail, errors} = command.refusal;

    return card(t('command.title'), h('div', {class: 'body'},
        facts([
            [t('exchange.source'), command.source],
            [t('exchange.account'), command.account],
            [t('command.why'), [t(`problem.${code}`), notes(errors) || aside(detail)]],
            [t('command.corrected_by'), command.corrected_by],
        ]), command.pruned ? aside(t('command.pruned')) : h('pre', {tabindex: 0}, text)),
    review.actions.includes('retry') && button(t('action.correct'), () => correct(review, text),
        {'data-action': 'correct', disabled: session.read_only}));
}
