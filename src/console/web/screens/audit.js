// All that operators have done, and why.

import {get} from '../api.js';
import {h} from '../dom.js';
import {time} from '../format.js';
import {aside, card, empty, heading, pager, reviewLink, table, withReceiptLinks} from '../parts.js';
import {t} from '../words.js';

/**
 * @typedef {import('../types.js').AuditRecord} AuditRecord
 * @typedef {import('../types.js').Page<AuditRecord>} Data
 */

/** @param {AuditRecord} record */
function deed({action, review, detail}) {
    return [h('strong', {}, t(`action.${action}`)),
        aside(reviewLink(review), review && detail && ' · ', detail)];
}

/** @param {Data} data */
function draw({items, next}) {
    return [
        heading({title: t('nav.audit')}),
        card('', [items.length === 0 ? empty('audit', t('audit.none'), t('audit.none_hint'))
            : table(items, record => record.id, [
                {title: t('audit.when'), kind: 'whole', cell: ({at}) => time(at)},
                {title: t('audit.who'), cell: ({operator}) => operator || aside(t('audit.offline'))},
                {title: t('audit.what'), kind: 'lead', cell: deed},
                {title: t('reviews.about'), kind: 'broad', cell: ({subject}) => withReceiptLinks(subject)},
                {title: t('dialog.comment'), kind: 'broad', cell: ({comment}) => comment},
            ]), pager(next, t('page.older'))]),
    ];
}

/**
 * @param {import('../place.js').Place} place
 * @returns {import('../stage.js').Screen<Data>}
 */
export function auditScreen({query: {after}}) {
    const load = () => get('v1/audit', {after, order: 'newest'});

    return {title: t('nav.audit'), everyMs: 10000, load, draw};
}
