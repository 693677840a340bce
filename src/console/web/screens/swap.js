// The guided swap of a drive. The step follows from the slot's mode, so anyone can carry it on.

import {h} from '../dom.js';
import {icon} from '../icons.js';
import {card} from '../parts.js';
import {t} from '../words.js';
import {orderButton} from './orders.js';

const STEPS = ['retire', 'drain', 'replace', 'adopt'];

/**
 * @param {import('../types.js').Slot} slot
 * @param {string} step
 */
function controls({name, ofd_backlog, reason, state, unreconciled}, step) {
    if (step === 'retire') return [
        Boolean(unreconciled) && h('p', {}, t('swap.unreconciled')),
        orderButton([name], 'retire', state === 'spent' ? 'primary' : '')];
    if (step === 'adopt') return orderButton([name], 'adopt', 'primary');
    return step === 'drain' && [
        h('p', {}, h('b', {}, ofd_backlog ? t('swap.backlog', {count: ofd_backlog})
            : t(reason ? `meaning.${reason}` : 'swap.closing'))),
        orderButton([name], 'resume')];
}

/** @param {import('../types.js').Slot} slot */
export function swapGuide(slot) {
    // kvit cannot see the drive being replaced, so the last two steps are open together.
    const [first, last] = {retiring: [1, 1], vacant: [2, 3]}[slot.mode] || [0, 0];
    const entry = (/** @type {string} */ step, /** @type {number} */ index) => {
        const isPast = index < first, isNow = !isPast && index <= last;

        return h('li', {class: isPast && 'past', 'aria-current': isNow && 'step'},
            h('i', {}, isPast ? icon('check') : index + 1),
            h('div', {}, h('strong', {}, t(`swap.${step}`)),
                isNow && [h('p', {}, t(`swap.${step}_hint`)), controls(slot, step)]));
    };

    return card(t('swap.title'), h('ol', {class: 'steps'}, STEPS.map(entry)));
}
