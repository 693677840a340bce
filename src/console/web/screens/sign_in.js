import {Refusal, session, signIn} from '../api.js';
import {byId, h, patch, valuesOf} from '../dom.js';
import {brand} from '../frame.js';
import {aside, field, notice} from '../parts.js';
import {preferences} from '../preferences.js';
import {t} from '../words.js';

/** @param {Event & {currentTarget: HTMLFormElement}} event */
async function submit(event) {
    event.preventDefault();
    try {
        await signIn(valuesOf(event.currentTarget).token);
    } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        const isShop = error.problem.code === 'forbidden';
        patch(byId('refusal'), notice('bad', isShop ? t('sign.not_operator') : error.message));
    }
}

/** @param {() => void} onLanguage */
export function drawSignIn(onLanguage) {
    const token = h('input', {
        id: 'token', name: 'token', type: 'password', required: true,
        autocomplete: 'current-password',
    });

    document.title = `${t('sign.in')} · kvit`;
    byId('app').replaceChildren(h('main', {class: 'entrance'},
        h('form', {class: 'card', onsubmit: submit},
            brand(), h('h1', {}, t('sign.title')),
            h('input', {name: 'user', value: 'kvit', autocomplete: 'username', hidden: true}),
            field(t('sign.token'), token),
            h('div', {id: 'refusal', role: 'alert'}, session.hasEnded && notice('warn', t('sign.ended'))),
            h('button', {class: 'primary'}, t('sign.in')), aside(t('sign.hint'))),
        h('div', {class: 'preferences'}, preferences(onLanguage))));
    token.focus();
}
