// The nodes that share this store.

import {get, getAll, post, session} from '../api.js';
import {ask, commentField} from '../dialog.js';
import {h} from '../dom.js';
import {number, time} from '../format.js';
import {aside, button, card, heading, notice, stateBadge, table} from '../parts.js';
import {t} from '../words.js';

/** @typedef {[import('../types.js').ClusterNode[], import('../types.js').Status]} Data */

/** @param {string} name */
function forgetButton(name) {
    return button(t('action.forget'), () => ask({
        action: t('action.forget'), subject: name, isGrave: true,
        content: [notice('warn', t('decision.consequence'), t('nodes.forget_hint')), commentField()],
        submit: ({comment}) => post(`v1/nodes/${encodeURIComponent(name)}/forget`, {comment}),
    }), {'data-action': 'forget', class: 'small risky'});
}

/** @param {Data} data */
function draw([nodes, status]) {
    return [
        heading({title: t('nav.nodes')}),
        card('', table(nodes, node => node.name, [
            {title: t('nodes.node'), kind: 'lead', cell: ({name}) =>
                [h('strong', {}, name), name === status.node && aside(t('nodes.this'))]},
            {title: t('column.state'), cell: ({state}) => stateBadge('node', state)},
            {title: t('nodes.version'), cell: ({version}) => version},
            {title: t('nodes.held'), kind: 'figure', cell: node => number(node.slots_held)},
            {title: t('nodes.offered'), kind: 'figure', cell: node => number(node.slots_offered)},
            {title: t('nodes.configured'), kind: 'whole minor', cell: node => time(node.configured_at)},
            {title: t('nodes.seen'), kind: 'whole', cell: ({state, seen_at}) =>
                state === 'gone' ? time(seen_at) : t('nodes.now')},
            !session.read_only && {title: '', kind: 'controls', cell: ({name, state}) =>
                state === 'gone' && forgetButton(name)},
        ])),
    ];
}

/** @returns {import('../stage.js').Screen<Data>} */
export function nodesScreen() {
    return {
        title: t('nav.nodes'), everyMs: 3000, draw,
        load: () => Promise.all([getAll('v1/nodes'), get('v1/status')]),
    };
}
