// Numbers, money and times as the reader's language writes them. What is absent becomes "".

import {locale, t} from './words.js';

/** @type {Map<string, Intl.NumberFormat | Intl.DateTimeFormat>} */
const formats = new Map();

/**
 * A format is slow to make, and a table needs one for each cell.
 * @param {typeof Intl.NumberFormat | typeof Intl.DateTimeFormat} Kind
 * @param {Intl.NumberFormatOptions & Intl.DateTimeFormatOptions} options
 * @param {number} value
 */
function by(Kind, options, value) {
    const key = JSON.stringify([Kind.name, locale(), options]);
    const format = formats.get(key) || new Kind(locale(), options);

    formats.set(key, format);
    return format.format(value);
}

/**
 * @param {number | undefined} value
 * @param {number} maximumFractionDigits
 */
export function number(value, maximumFractionDigits = 0) {
    return value === undefined ? '' : by(Intl.NumberFormat, {maximumFractionDigits}, value);
}

/** @param {number} value */
export function compact(value) {
    return by(Intl.NumberFormat, {notation: 'compact', maximumFractionDigits: 1}, value);
}

/** @param {number} roubles */
export function amount(roubles) {
    return by(Intl.NumberFormat, {minimumFractionDigits: 2, maximumFractionDigits: 2}, roubles);
}

/** @param {number | undefined} roubles */
export function money(roubles) {
    return roubles === undefined ? '' : `${amount(roubles)}\u00a0₽`;
}

/**
 * In its two largest units, or one if that is precise enough.
 * @param {number} ms
 */
export function duration(ms) {
    const s = Math.floor(ms / 1000), m = Math.floor(s / 60), hours = Math.floor(m / 60);

    if (s < 60) return t('time.seconds', {s});
    if (m < 60) return t('time.minutes', {m});
    if (hours < 24) return t('time.hours', {h: hours, m: m % 60});
    return t('time.days', {d: Math.floor(hours / 24), h: hours % 24});
}

/**
 * Likewise, with fractions of a second.
 * @param {number} ms
 */
export function latency(ms) {
    if (ms >= 120000) return duration(ms);
    return t('time.seconds', {s: number(ms / 1000, ms < 1000 ? 2 : 1)});
}

/** @type {Record<string, Intl.DateTimeFormatOptions>} */
const TIMES = {
    full: {dateStyle: 'short', timeStyle: 'medium'},
    date: {dateStyle: 'short'},
    minute: {timeStyle: 'short'},
    second: {timeStyle: 'medium'},
    day: {day: 'numeric', month: 'short'},
    month: {month: 'long', year: 'numeric'},
};

/**
 * In the reader's time zone.
 * @param {string | number | undefined} moment
 * @param {'full' | 'date' | 'minute' | 'second' | 'day' | 'month'} style
 */
export function time(moment, style = 'full') {
    return moment ? by(Intl.DateTimeFormat, TIMES[style], new Date(moment).getTime()) : '';
}

/**
 * A document's time, as its register's clock showed it.
 * @param {string | undefined} local
 */
export function registerTime(local) {
    return local ? time(local.slice(0, 19)) : '';
}
