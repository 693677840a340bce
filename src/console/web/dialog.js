// Asking before an action, and telling how it went.

import {Refusal} from './api.js';
import {byId, h, patch, valuesOf} from './dom.js';
import {button, field, notes, notice} from './parts.js';
import {reload} from './stage.js';
import {t} from './words.js';

const TOAST_MS = 6000, COMMENT_MAX = 2000;

/** @param {string} text */
function toast(text) {
    const element = h('div', {class: 'toast'}, text);

    byId('toasts').append(element);
    setTimeout(() => element.remove(), TOAST_MS);
}

/**
 * What to show of a refusal. Any other error is a bug, and is thrown on.
 * @param {unknown} error
 */
export function explain(error) {
    if (!(error instanceof Refusal)) throw error;
    const {detail, errors} = error.problem;

    return notice('bad', error.message, notes(errors) || (detail !== error.message && detail));
}

/**
 * For an action that needs no question. Its result is undefined if it is refused.
 * @template Result
 * @param {Promise<Result>} call
 */
export async function attempt(call) {
    const result = await call.catch(error => {
        if (!(error instanceof Refusal)) throw error;
        toast(error.message);
        return undefined;
    });

    await reload();
    return result;
}

/**
 * Throws unless each of several decisions was made.
 * @param {import('./types.js').Outcomes} outcomes
 */
export function expectAll({items}) {
    const problems = items.flatMap(({error}) => error || []);

    if (problems.length === 0) return;
    const refusal = new Refusal(problems[0]);
    if (items.length > 1) {
        const counts = {made: items.length - problems.length, all: items.length};
        refusal.message = `${t('choice.partly', counts)} ${refusal.message}`;
    }
    throw refusal;
}

export function commentField() {
    const onchange = (/** @type {{target: HTMLTextAreaElement}} */ {target}) =>
        target.setCustomValidity(target.value.trim() ? '' : t('dialog.blank'));

    return field(t('dialog.comment'), h('textarea', {
        name: 'comment', required: true, rows: 3, maxlength: COMMENT_MAX,
        placeholder: t('dialog.comment_hint'), onchange,
    }));
}

/**
 * @typedef {object} Question
 * @property {string} action in words: the title, and the button
 * @property {string} subject
 * @property {import('./dom.js').Child} content
 * @property {boolean} [isGrave] it cannot be undone
 * @property {(values: Record<string, string>) => Promise<unknown>} submit
 */

/**
 * The dialog stays, with what was typed, until the screen shows the action's result or it is given up.
 * @param {Question} question
 */
export function ask({action, subject, content, isGrave, submit}) {
    const failure = h('div', {role: 'alert'});
    const confirm = h('button', {class: isGrave ? 'grave' : 'primary'}, action);
    const onsubmit = async (/** @type {Event} */ event) => {
        event.preventDefault();

        // Unlike a disabled button, this one keeps the focus.
        if (confirm.hasAttribute('aria-disabled')) return;
        confirm.setAttribute('aria-disabled', 'true');
        try {
            await submit(valuesOf(form));
            await reload();
            dialog.close();
            toast(t('dialog.done', {action}));
        } catch (error) {
            patch(failure, explain(error));
            if (!dialog.open && error instanceof Refusal) toast(`${action}. ${error.message}`);
            reload();
        }
        confirm.removeAttribute('aria-disabled');
    };
    const form = h('form', {onsubmit},
        h('header', {}, h('h2', {id: 'question'}, action), h('div', {class: 'aside'}, subject)),
        content, failure,
        h('footer', {}, button(t('dialog.cancel'), () => dialog.close()), confirm));
    /** @type {HTMLDialogElement} */
    const dialog = h('dialog', {'aria-labelledby': 'question', onclose: () => dialog.remove()}, form);

    document.body.append(dialog);
    dialog.showModal();
}
