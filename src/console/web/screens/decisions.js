// The questions that come before an action on reviews.

import {post, postAll, session} from '../api.js';
import {ask, commentField, expectAll} from '../dialog.js';
import {h} from '../dom.js';
import {money, registerTime} from '../format.js';
import {button, field, notice, select} from '../parts.js';
import {hasWords, t} from '../words.js';

/** @typedef {import('../types.js').Review} Review */

/**
 * Whether a mistake would cost a receipt, double one, or lose an event.
 * @param {Review} review
 * @param {string} action
 */
function isGrave({kind}, action) {
    return ['disown', 'write_off', 'reject', 'discard'].includes(action) || kind === 'written_off';
}

/**
 * @param {Review} review
 * @param {string} action
 */
export function consequence({kind, consequences}, action) {
    const key = `consequence.${kind}.${action}`;

    return hasWords(key) ? t(key) : consequences[action];
}

/** @param {Review} review */
export function subjectOf({slot, subject, evidence}) {
    return [evidence.store.external_id, subject, slot].filter(Boolean).join(' · ');
}

/** @param {Review} review */
export function totalOf({evidence: {store, documents}}) {
    if (store.total !== undefined || documents.length === 0) return store.total;
    return documents.reduce((sum, each) => sum + (each.total || 0), 0);
}

/**
 * The fields that name a document: a candidate, one from the OFD's records, or an unclaimed one.
 * @param {Review} review
 */
function documentFields({kind, evidence}) {
    const candidates = evidence.documents.filter(each => each.candidate);
    const whole = {type: 'number', min: 1, max: 4294967295, required: true};

    if (candidates.length > 0) {
        return field(t('decision.document'), select({name: 'candidate'}, candidates.map(each => [
            `${each.fn_number} ${each.fiscal_document_number}`,
            [t('document.number', {number: String(each.fiscal_document_number)}), money(each.total),
                registerTime(each.receipt_datetime)].filter(Boolean).join(' · ')])));
    }
    return h('div', {class: 'fields'},
        field(t('column.document'), h('input', {name: 'number', ...whole})),
        kind === 'written_off' ? [
            field(t('column.sign'), h('input', {name: 'sign', ...whole})),
            field(t('decision.time'), h('input', {name: 'time', type: 'datetime-local', required: true})),
        ] : field(t('column.drive'), h('input', {name: 'serial', pattern: '[0-9]{16}', required: true})));
}

/** @param {Record<string, string>} values of documentFields */
function documentOf({candidate, serial, number, sign, time}) {
    if (candidate) [serial, number] = candidate.split(' ');
    return {
        fiscal_document_number: Number(number),
        ...serial ? {fn_number: serial}
            : {fiscal_document_attribute: Number(sign), receipt_datetime: `${time}:00`},
    };
}

/**
 * The versions that are sent are those that were on the screen when the button was pressed.
 * @param {Review[]} reviews
 * @param {string} action that all of them allow
 */
function decide(reviews, action) {
    const [first] = reviews, namesDocument = action === 'confirm';
    const hasRisk = reviews.some(review => isGrave(review, action));
    const outcomes = new Set(reviews.map(review => consequence(review, action)));
    const total = reviews.reduce((sum, review) => sum + (totalOf(review) || 0), 0);
    const subject = reviews.length > 1 ? t('choice.count', {count: reviews.length})
        : `${t(`reason.${first.kind}`)} · ${subjectOf(first)}`;

    ask({
        action: t(`action.${action}`),
        subject: total > 0 ? `${subject} · ${money(total)}` : subject,
        isGrave: hasRisk,
        content: [
            notice(hasRisk ? 'warn' : 'busy', t('decision.consequence'),
                [...outcomes].map(text => h('p', {}, text))),
            namesDocument && documentFields(first), commentField()],
        submit: values => reviews.length > 1
            ? postAll('v1/reviews/resolve', reviews.map(({id, version}) => ({id, version})),
                some => ({action, comment: values.comment, reviews: some})).then(expectAll)
            : post(`v1/reviews/${first.id}/resolve`, {action, comment: values.comment,
                version: first.version, document: namesDocument ? documentOf(values) : undefined}),
    });
}

/**
 * @param {Review[]} reviews
 * @param {string} action
 */
export function actionButton(reviews, action) {
    // Where only a person can tell what is true, no answer is made to look like the usual one.
    const usual = !['recheck', 'confirm', 'dismiss'].includes(action) && 'primary';

    return button(t(`action.${action}`), () => decide(reviews, action), {
        'data-action': action,
        class: reviews.some(review => isGrave(review, action)) ? 'risky' : usual,
        disabled: session.read_only,
    });
}

/**
 * @param {Review[]} reviews
 * @param {string | null} owner
 */
export async function assign(reviews, owner) {
    for (const {id} of reviews) await post(`v1/reviews/${id}/assign`, {owner});
}
