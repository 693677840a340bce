// The questions that come before an order to slots, or about a drive.

import {post, postAll, session} from '../api.js';
import {ask, commentField, expectAll} from '../dialog.js';
import {button, notice} from '../parts.js';
import {t} from '../words.js';

/**
 * @param {string[]} slots
 * @param {'pause' | 'resume' | 'retire' | 'adopt'} action
 * @param {string} [kind] the button's class
 */
export function orderButton(slots, action, kind) {
    return button(t(`order.${action}`), () => ask({
        action: t(`order.${action}`),
        subject: slots.length > 1 ? t('choice.count', {count: slots.length}) : slots[0],
        content: [notice('busy', t('decision.consequence'), t(`effect.${action}`)), commentField()],
        submit: ({comment}) =>
            postAll('v1/slots/orders', slots, some => ({action, comment, slots: some})).then(expectAll),
    }), {'data-action': action, class: kind, disabled: session.read_only});
}

/** @param {string} serial */
export function reconcileButton(serial) {
    return button(t('action.reconcile'), () => ask({
        action: t('action.reconcile'),
        subject: serial,
        content: [notice('busy', t('decision.consequence'), t('drive.reconcile_effect'))],
        submit: () => post(`v1/drives/${serial}/reconcile`, {}),
    }), {'data-action': 'reconcile', disabled: session.read_only});
}

/** @param {string} serial */
export function writeOffButton(serial) {
    return button(t('action.write_off'), () => ask({
        action: t('action.write_off'),
        subject: serial,
        isGrave: true,
        content: [notice('warn', t('decision.consequence'), t('consequence.doubt.write_off')),
            commentField()],
        submit: ({comment}) => post(`v1/drives/${serial}/write_off`, {comment}),
    }), {'data-action': 'write_off', class: 'risky', disabled: session.read_only});
}
