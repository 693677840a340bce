// The ways out and the ways in: subscriptions and sources, with their lag.

import {getAll, post, session, withQuery} from '../api.js';
import {ask} from '../dialog.js';
import {h} from '../dom.js';
import {duration, number} from '../format.js';
import {
    aside, badge, button, card, empty, field, heading, link, notice, stateBadge, table,
} from '../parts.js';
import {linkTo} from '../place.js';
import {t} from '../words.js';

/**
 * @typedef {import('../types.js').Subscription} Subscription
 * @typedef {import('../types.js').Source} Source
 */

/**
 * @param {string} name
 * @param {string} action
 */
function steerButton(name, action) {
    const content = () => [
        notice('busy', t('decision.consequence'), t(`steering.${action}`)),
        action === 'rewind' && field(t('exchange.since'),
            h('input', {name: 'to', type: 'datetime-local', required: true}))];

    return button(t(`steer.${action}`), () => ask({
        action: t(`steer.${action}`), subject: name, content: content(), isGrave: action === 'forget',
        submit: ({to}) => post(withQuery(`v1/subscriptions/${encodeURIComponent(name)}/${action}`,
            {to: to && new Date(to).toISOString()})),
    }), {'data-action': action, class: 'small'});
}

/** @param {Subscription} subscription */
function controls({name, state, configured}) {
    const actions = configured ? [state === 'paused' ? 'resume' : 'pause', 'rewind'] : ['forget'];

    return h('div', {class: 'marks'}, actions.map(action => steerButton(name, action)));
}

/**
 * @param {number} count
 * @param {string} kind
 * @param {string} subject
 */
function reviewsOf(count, kind, subject) {
    return count > 0 ? link(linkTo('reviews', '', {kind, subject}), number(count)) : 0;
}

/** @param {Subscription[]} subscriptions */
function subscriptionTable(subscriptions) {
    return table(subscriptions, each => each.name, [
        {title: t('exchange.subscription'), kind: 'lead', cell: ({name, type}) =>
            [h('strong', {}, name), aside(t(`way.${type}`))]},
        {title: t('column.state'), kind: 'broad', cell: ({state, configured, failure}) => configured
            ? [stateBadge('subscription', state), aside(failure)] : badge('idle', t('exchange.dropped'))},
        {title: t('exchange.lag'), kind: 'figure', cell: ({lag, lag_ms}) =>
            [number(lag), lag_ms >= 1000 && aside(duration(lag_ms))]},
        {title: t('exchange.retrying'), kind: 'figure', cell: each => number(each.retrying)},
        {title: t('exchange.in_review'), kind: 'figure', cell: ({in_review, name}) =>
            reviewsOf(in_review, 'undelivered', name)},
        {title: t('exchange.delivered'), kind: 'figure', cell: each => number(each.delivered)},
        !session.read_only && {title: '', kind: 'controls', cell: controls},
    ]);
}

/** @param {Source[]} sources */
function sourceTable(sources) {
    return table(sources, each => each.name, [
        {title: t('exchange.source'), kind: 'lead', cell: ({name, type, reads}) =>
            [h('strong', {}, name), aside(`${t(`way.${type}`)} · ${reads}`)]},
        {title: t('column.state'), kind: 'broad', cell: ({state, detail}) =>
            [stateBadge('source', state), aside(detail)]},
        {title: t('exchange.account'), cell: ({account}) => account},
        {title: t('exchange.lag'), kind: 'figure', cell: ({lag}) => number(lag) || '—'},
        {title: t('exchange.accepted'), kind: 'figure', cell: each => number(each.accepted)},
        {title: t('exchange.repeats'), kind: 'figure', cell: each => number(each.repeats)},
        {title: t('exchange.rejected'), kind: 'figure', cell: ({rejected, name}) =>
            reviewsOf(rejected, 'command_rejected', name)},
    ]);
}

/** @param {[Subscription[], Source[]]} data */
function draw([subscriptions, sources]) {
    return [
        heading({title: t('nav.exchange')}),
        card(t('exchange.subscriptions'), subscriptionTable(subscriptions),
            aside(t('exchange.subscriptions_hint'))),
        card(t('exchange.sources'), sources.length > 0 ? sourceTable(sources)
            : empty('exchange', t('exchange.no_sources'), t('exchange.no_sources_hint')),
        aside(t('exchange.sources_hint'))),
    ];
}

/** @returns {import('../stage.js').Screen<[Subscription[], Source[]]>} */
export function exchangeScreen() {
    return {
        title: t('nav.exchange'), everyMs: 3000, draw,
        load: () => Promise.all([getAll('v1/subscriptions'), getAll('v1/sources')]),
    };
}
