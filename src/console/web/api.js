// Calls to the server, and the session that they are made in. Paths are relative to the page.

import {hasWords, t} from './words.js';

/** @typedef {Record<string, string | number | boolean | null | undefined>} Query */

const PATIENCE_MS = 30000;
const LIST_MAX = 1000; // items in one request or answer

/** @type {import('./types.js').Session} */
export let session = {demo: false};

/** Tells of `change` whenever the session begins or ends. */
export const sessions = new EventTarget();

/** The server's refusal, or with the code `no_answer` its silence. */
export class Refusal extends Error {
    /** @param {import('./types.js').Problem} problem */
    constructor(problem) {
        super(hasWords(`problem.${problem.code}`) ? t(`problem.${problem.code}`) : problem.detail);
        this.problem = problem;
    }
}

/** @param {import('./types.js').Session} next */
function enter(next) {
    session = next;
    sessions.dispatchEvent(new Event('change'));
}

/**
 * With the parameters that have a value.
 * @param {string} path
 * @param {Query} query
 */
export function withQuery(path, query) {
    const given = Object.entries(query).filter(([, value]) => value || value === 0);

    if (given.length === 0) return path;
    return `${path}?${new URLSearchParams(given.map(([key, value]) => [key, String(value)]))}`;
}

/**
 * @param {string} method
 * @param {string} path
 * @param {Record<string, string>} headers
 * @param {string} [body]
 */
async function call(method, path, headers, body) {
    const abort = new AbortController();
    const timer = setTimeout(() => abort.abort(), PATIENCE_MS);
    let reply, answer;

    try {
        reply = await fetch(path, {method, headers, body, signal: abort.signal});
        answer = await reply.json();
    } catch (error) {
        throw new Refusal({code: 'no_answer', detail: ''});
    } finally {
        clearTimeout(timer);
    }
    if (reply.status === 401 && session.operator) enter({demo: session.demo, hasEnded: true});
    if (!reply.ok) throw new Refusal(answer);
    return answer;
}

/**
 * @param {string} path
 * @param {Query} query
 */
export function get(path, query = {}) {
    return call('GET', withQuery(path, query), {});
}

/**
 * Every item of a list.
 * @param {string} path
 * @param {Query} query
 */
export async function getAll(path, query = {}) {
    const items = [];

    for (let after = '';;) {
        /** @type {import('./types.js').Page<any>} */
        const page = await get(path, {...query, limit: LIST_MAX, after});

        items.push(...page.items);
        if (page.next === null) return items;
        after = page.next;
    }
}

/**
 * A sign-in in another tab replaces the cookie, which this tab's proof then no longer fits.
 * @param {string} method
 * @param {string} path
 * @param {string} [body]
 * @returns {Promise<any>}
 */
async function change(method, path, body) {
    const {proof = '', operator} = session;

    try {
        return await call(method, path, {'Kvit-Proof': proof, 'Content-Type': 'application/json'}, body);
    } catch (error) {
        if (!(error instanceof Refusal) || error.problem.code !== 'forbidden') throw error;
        const current = await get('console/api/session');

        if (current.proof === proof) throw error;
        if (current.operator === operator) {
            Object.assign(session, current);
            return change(method, path, body);
        }

        // Nothing is done in the name of somebody who has not asked for it.
        enter(current);
        throw new Refusal({code: 'other_operator', detail: t('sign.other_operator')});
    }
}

/**
 * @param {string} path
 * @param {object | string} body a string is JSON already
 */
export function post(path, body = {}) {
    return change('POST', path, typeof body === 'string' ? body : JSON.stringify(body));
}

/**
 * One decision on any number of things.
 * @param {string} path
 * @param {unknown[]} things
 * @param {(some: unknown[]) => object} bodyOf
 * @returns {Promise<import('./types.js').Outcomes>}
 */
export async function postAll(path, things, bodyOf) {
    const items = [];

    for (let i = 0; i < things.length; i += LIST_MAX) {
        items.push(...(await post(path, bodyOf(things.slice(i, i + LIST_MAX)))).items);
    }
    return {items};
}

export async function resumeSession() {
    enter(await get('console/api/session'));
}

/**
 * The token is sent once, and kept nowhere.
 * @param {string} token
 */
export async function signIn(token) {
    // A header carries bytes, so the token goes as its UTF-8.
    const bytes = String.fromCharCode(...new TextEncoder().encode(token));

    enter(await call('POST', 'console/api/session', {Authorization: `Bearer ${bytes}`}));
}

export async function signOut() {
    enter(await change('DELETE', 'console/api/session'));
}
