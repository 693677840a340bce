// A drive's health, in the table of drives and on its own page.

import {h} from '../dom.js';
import {duration, number, time} from '../format.js';
import {badge, facts} from '../parts.js';
import {t} from '../words.js';

/** @typedef {import('../types.js').Health} Health */

const FEW_DAYS = 30, LAST_DAYS = 3, DRIFT_MAX_S = 300;

/** @param {Health} health */
export function daysLeft({days_left}) {
    if (days_left === undefined || days_left > FEW_DAYS) return number(days_left);
    return badge(days_left > LAST_DAYS ? 'warn' : 'bad', number(days_left));
}

/** @param {Health} health */
function warningsOf({warnings, unread, clock_drift_s = 0}) {
    return [...warnings, ...unread ? ['unread'] : [],
        ...Math.abs(clock_drift_s) > DRIFT_MAX_S ? ['clock'] : []];
}

/** @param {Health} health */
export function warningBadges(health) {
    return warningsOf(health).map(name => badge('warn', t(`warning.${name}`)));
}

/** @param {Health} health */
export function needsCare(health) {
    return warningsOf(health).length > 0 ||
        (health.days_left !== undefined && health.days_left <= FEW_DAYS);
}

/** @param {Health} health */
export function gauges(health) {
    const gauge = (/** @type {string} */ name, /** @type {number | undefined} */ value, note = '') =>
        h('div', {}, h('span', {}, name), h('b', {}, number(value) || '—'), h('span', {}, note));
    const {expires_at, documents_a_day, ofd_oldest_at} = health;

    return h('div', {class: 'gauges card'},
        gauge(t('drive.days_left'), health.days_left,
            expires_at && t('drive.expires', {date: time(expires_at, 'date')})),
        gauge(t('drive.documents_left'), health.documents_left,
            documents_a_day === undefined ? '' : t('drive.a_day', {count: documents_a_day})),
        gauge(t('column.shift'), health.shift_number),
        gauge(t('drive.ofd'), health.ofd_backlog,
            ofd_oldest_at && t('drive.since', {time: time(ofd_oldest_at)})));
}

/**
 * @param {Health} health
 * @param {[string, import('../dom.js').Child][]} first
 */
export function healthFacts(health, first) {
    const {format, last_document_number, clock_drift_s, age_ms, reconciled_at} = health;
    const reconciled = reconciled_at ? t('drive.reconciled_through',
        {time: time(reconciled_at), number: String(health.reconciled_through)}) : t('drive.reconciled_never');
    const drift = (/** @type {number} */ s) => Math.abs(s) < 2 ? t('drive.clock_right')
        : t(s > 0 ? 'drive.clock_ahead' : 'drive.clock_behind', {time: duration(1000 * Math.abs(s))});

    return facts([
        ...first,
        [t('drive.format'), format],
        [t('drive.last_document'), last_document_number],
        [t('drive.clock'), clock_drift_s !== undefined && drift(clock_drift_s)],
        [t('drive.checked'), age_ms !== undefined && t('time.ago', {time: duration(age_ms)})],
        [t('drive.reconciled'), health.fn_number
            && [reconciled, ' ', health.reconciling && badge('busy', t('drive.reconciling'))]],
        [t('drive.unreconciled'), health.unreconciled || undefined],
    ]);
}
