// The list of reviews, with bulk actions.

import {get, getAll, session} from '../api.js';
import {Choice} from '../choice.js';
import {attempt} from '../dialog.js';
import {h} from '../dom.js';
import {duration, money, number, time} from '../format.js';
import {showTallies} from '../frame.js';
import {aside, badge, button, card, empty, filter, heading, link, pager, table, tabs} from '../parts.js';
import {linkTo, linkWith} from '../place.js';
import {t} from '../words.js';
import {actionButton, assign, subjectOf, totalOf} from './decisions.js';

/**
 * @typedef {import('../types.js').Review} Review
 * @typedef {[import('../types.js').Page<Review>, import('../types.js').Attention]} Data
 */

/** @param {Review[]} chosen */
function bulkActions(chosen) {
    const shared = chosen[0].actions.filter(action => chosen.every(
        review => review.actions.includes(action) && (action !== 'confirm' || chosen.length === 1)));

    return [
        shared.length > 0 ? shared.map(action => actionButton(chosen, action))
            : aside(t('reviews.nothing_shared')),
        button(t('reviews.take'), () => attempt(assign(chosen, session.operator || null))),
    ];
}

/**
 * @param {Review[]} reviews
 * @param {Choice<Review> | false} choice
 */
function reviewTable(reviews, choice) {
    return table(reviews, review => review.id, [
        choice && choice.column(reviews),
        {title: t('reviews.what'), kind: 'lead', cell: ({id, kind, evidence: {cause}}) => [
            link(linkTo('reviews', id), t(`reason.${kind}`)),
            aside(t('review.number', {id: String(id)}), cause && ` · ${t(`reason.${cause}`)}`)]},
        {title: t('reviews.about'), kind: 'broad', cell: review =>
            [subjectOf(review), aside(review.evidence.store.pool)]},
        {title: t('column.total'), kind: 'figure', cell: review => money(totalOf(review))},
        {title: t('reviews.age'), kind: 'whole', cell: ({age_ms, overdue, closed_at}) => closed_at
            ? [duration(age_ms), aside(t('review.closed_at', {time: time(closed_at)}))]
            : [duration(age_ms), ' ', overdue && badge('bad', t('review.overdue'))]},
        {title: t('review.owner'), cell: ({owner}) => owner},
    ]);
}

/**
 * @param {Record<string, string>} query
 * @param {import('../types.js').Tally[]} tallies
 */
function filters(query, tallies) {
    const counts = new Map(tallies.map(({kind, count}) => [kind, ` (${number(count)})`]));

    if (query.kind && !counts.has(query.kind)) counts.set(query.kind, '');
    return h('div', {class: 'toolbar'},
        tabs('view', ['open', 'mine', 'overdue', 'closed'].map(view => [view, t(`view.${view}`)])),
        filter('kind', t('reviews.any_kind'), [...counts].map(([kind, count]) =>
            [kind, t(`reason.${kind}`) + (query.view ? '' : count)])),
        query.subject && h('a', {class: 'button', href: linkWith({subject: ''})}, `${query.subject} ×`));
}

/**
 * @param {import('../place.js').Place} place
 * @returns {import('../stage.js').Screen<Data>}
 */
export function reviewsScreen({query}) {
    const {view, kind, subject, after} = query;
    const choice = !session.read_only && view !== 'closed' &&
        new Choice((/** @type {Review} */ review) => review.id);
    const conditions = {kind, subject, state: view === 'closed' && view,
        owner: view === 'mine' && session.operator, overdue: view === 'overdue',
        order: view === 'closed' && 'newest'};
    const load = async () => {
        const data = await Promise.all([get('v1/reviews', {...conditions, after}),
            get('console/api/attention')]);

        showTallies(data[1].reviews);
        return data;
    };
    const nothing = () => view || kind || subject ? empty('search', t('nothing_found'))
        : empty('check', t('reviews.none'), t('reviews.none_hint'));
    const draw = (/** @type {Data} */ [{items, next}, {reviews}]) => [
        heading({title: t('nav.reviews')}),
        filters(query, reviews),
        choice && choice.bar(items, bulkActions, next ? () => getAll('v1/reviews', conditions) : undefined),
        card('', [items.length > 0 ? reviewTable(items, choice) : nothing(), pager(next)]),
    ];

    return {title: t('nav.reviews'), everyMs: 3000, load, draw};
}
