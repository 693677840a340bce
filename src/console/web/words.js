// The language. Each file in words/ has every key; a text with a count has one for each plural form.

/** @typedef {Record<string, string | Record<string, string>>} Dictionary */

export const LANGUAGES = {ru: 'Русский', en: 'English'};

/** @type {Dictionary} */
let dictionary = {};
let plurals = new Intl.PluralRules('en');

export function language() {
    return document.documentElement.lang;
}

/** For dates and numbers. The day comes first in both languages. */
export function locale() {
    return language() === 'ru' ? 'ru-RU' : 'en-GB';
}

/** Loads the language that was chosen last, or else the browser's. */
export async function loadWords() {
    const wanted = [localStorage.getItem('language') || '', ...navigator.languages];
    const code = wanted.map(tag => tag.slice(0, 2)).find(tag => tag in LANGUAGES) || 'en';

    dictionary = await (await fetch(`console/words/${code}.json`)).json();
    plurals = new Intl.PluralRules(code);
    document.documentElement.lang = code;
}

/** @param {string} key */
export function hasWords(key) {
    return key in dictionary;
}

/**
 * The text with each {name} filled in. A code that a newer node sends is shown as it is.
 * @param {string} key
 * @param {Record<string, string | number>} values
 */
export function t(key, values = {}) {
    const entry = hasWords(key) ? dictionary[key] : key.slice(key.lastIndexOf('.') + 1);
    const text = typeof entry === 'string' ? entry : entry[plurals.select(Number(values.count))];

    return text.replace(/\{(\w+)\}/g, (_, name) => values[name].toLocaleString(locale()));
}
