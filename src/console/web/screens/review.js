// One review: what happened, the evidence, and each action with its consequence.

import {get, session} from '../api.js';
import {attempt} from '../dialog.js';
import {h} from '../dom.js';
import {duration, time} from '../format.js';
import {aside, badge, card, facts, heading, link, select, slotLink, withReceiptLinks} from '../parts.js';
import {linkTo} from '../place.js';
import {hasWords, t} from '../words.js';
import {actionButton, assign, consequence} from './decisions.js';
import {comparison, rejectedCommand} from './evidence.js';

/**
 * @typedef {import('../types.js').Review} Review
 * @typedef {import('../types.js').AuditRecord} AuditRecord
 * @typedef {{review: Review, trail: AuditRecord[],
 *   command: import('../types.js').RejectedCommand | false}} Data
 */

/**
 * The screen that shows a review's subject.
 * @param {string} kind
 * @param {string} subject
 */
function subjectLink(kind, subject) {
    if (['outage', 'drive_ending', 'ofd_backlog', 'clock_drift'].includes(kind)) {
        return link(linkTo('drives', '', {device: subject}), subject);
    }
    if (['undelivered', 'sink_down', 'source_down', 'command_rejected'].includes(kind)) {
        return link(linkTo('exchange'), subject);
    }
    if (kind === 'stalled' || kind === 'pool_held') {
        return link(linkTo('drives', '', {pool: subject}), subject);
    }
    return kind === 'nodes_disagree' ? link(linkTo('nodes'), subject) : subject;
}

/** @param {Review} review */
function story({kind, summary, closed_at, evidence: {cause, detail}}) {
    const advice = `advice.${kind}`;

    return card('', h('div', {class: 'body story'},
        h('p', {}, hasWords(`meaning.${kind}`) ? t(`meaning.${kind}`) : summary,
            cause && ` ${t(`meaning.${cause}`)}`),
        !closed_at && hasWords(advice) && h('p', {}, h('strong', {}, t('review.advice')), ' ', t(advice)),

        // An event's own id looks like a receipt's.
        detail && aside(t('review.detail'), ' ',
            kind === 'undelivered' ? detail : withReceiptLinks(detail))));
}

/** @param {Review} review */
function actions(review) {
    const offer = (/** @type {string} */ action) => h('div', {class: 'offer', 'data-key': action},
        actionButton([review], action), h('p', {}, consequence(review, action)));

    return card(t('review.actions'), [
        review.actions.length > 0 ? review.actions.map(offer)
            : h('div', {class: 'body'}, t('review.no_actions')),
        session.read_only && h('footer', {class: 'aside'}, t('role.may_not')),
    ]);
}

/** @param {Review} review */
function owner(review) {
    if (session.read_only || review.closed_at) return review.owner || t('review.nobody');
    const value = review.owner || '', names = new Set(['', value, ...session.owners || []]);

    // It shows the new owner only once the server has taken that.
    const onchange = (/** @type {{target: HTMLSelectElement}} */ {target}) => {
        attempt(assign([review], target.value || null));
        target.value = value;
    };
    return select({id: 'owner', value, onchange, 'aria-label': t('review.owner')},
        [...names].sort().map(name => [name, name || t('review.nobody')]));
}

/** @param {Data} data */
function record({review, trail}) {
    const {slot, subject, kind, evidence} = review;
    const entry = (/** @type {AuditRecord} */ {at, operator, action, detail, comment}) => h('li', {},
        h('strong', {}, t(`action.${action}`), action === 'assign' && `: ${detail || t('review.nobody')}`),
        aside([operator, time(at)].filter(Boolean).join(' · ')), comment && h('q', {}, comment));

    return h('div', {class: 'stack'},
        card('', h('div', {class: 'body'}, facts([
            [t('column.slot'), slotLink(slot)],
            [t('reviews.about'), subject && subjectLink(kind, subject)],
            [t('review.opened'), time(review.opened_at)],
            [t('review.attempts'), evidence.attempts],
            [t('review.last_attempt'), time(evidence.last_attempt_at)],
            [t('review.closed'), time(review.closed_at)],
            [t('reviews.age'), duration(review.age_ms)],
            [t('review.owner'), owner(review)],
        ]))),
        trail.length > 0 && card(t('review.history'), h('ol', {class: 'timeline'}, trail.map(entry))));
}

/** @param {Data} data */
function draw(data) {
    const {review, command} = data;
    const open = review.overdue ? badge('bad', t('review.overdue')) : badge('warn', t('review.open'));

    return [
        heading({parent: 'reviews', title: t(`reason.${review.kind}`), marks: [
            aside(t('review.number', {id: String(review.id)})),
            review.closed_at ? badge('good', t('review.closed')) : open]}),
        h('div', {class: 'split'},
            h('div', {class: 'stack'}, story(review), comparison(review),
                command && rejectedCommand(review, command), !review.closed_at && actions(review)),
            record(data)),
    ];
}

/**
 * @param {import('../place.js').Place} place
 * @returns {import('../stage.js').Screen<Data>}
 */
export function reviewScreen({item}) {
    const load = async () => {
        /** @type {Review} */
        const review = await get(`v1/reviews/${encodeURIComponent(item)}`);
        const [{items}, command] = await Promise.all([get('v1/audit', {review: review.id}),
            review.kind === 'command_rejected' && get(`v1/reviews/${review.id}/command`)]);

        return {review, command, trail: items};
    };

    return {title: t('review.title', {id: item}), everyMs: 2000, load, draw};
}
