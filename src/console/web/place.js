// Where the reader is: all of it lies in the address, so that any view can be linked to.

import {withQuery} from './api.js';

/** @typedef {{section: string, item: string, query: Record<string, string>}} Place */

/**
 * @param {string} section
 * @param {string | number} item
 * @param {import('./api.js').Query} query
 */
export function linkTo(section, item = '', query = {}) {
    return withQuery(`#/${section}${item === '' ? '' : `/${encodeURIComponent(item)}`}`, query);
}

/** @returns {Place} */
export function here() {
    const [, section, item, search] = /^#?\/?([^/?]*)\/?([^?]*)\??(.*)$/.exec(location.hash) || [];
    const query = Object.fromEntries(new URLSearchParams(search));

    try {
        return {section, item: decodeURIComponent(item), query};
    } catch (error) {
        return {section, item, query};
    }
}

/** The entry of the navigation that this place lies under. */
export function sectionHere() {
    const {section} = here();

    return section === 'slots' ? 'drives' : section || 'overview';
}

/**
 * A link to this same place, with some of its query changed.
 * @param {import('./api.js').Query} changes
 */
export function linkWith(changes) {
    const {section, item, query} = here();

    return linkTo(section, item, {...query, after: '', ...changes});
}

/** @param {string} link */
export function go(link) {
    location.hash = link;
}
