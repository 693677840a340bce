// A small chart of one or two lines over time. The lines stretch with the page; the text does not.

import {h, svg} from './dom.js';
import {time} from './format.js';
import {redraw} from './stage.js';

/**
 * @typedef {{name: string, values: (number | undefined)[]}} Line
 * @typedef {object} Chart
 * @property {string} title
 * @property {Line[]} lines the first is the main one
 * @property {(value: number) => string} format
 * @property {number} least top of the scale
 */

/**
 * The step under the pointer, which all the charts share.
 * @type {number | null}
 */
let pointed = null;

/**
 * The least of 1, 2, 4, 6, 10, 20… that is not below `value`. Each has a round half.
 * @param {number} value
 */
function roundUp(value) {
    const unit = 10 ** Math.floor(Math.log10(value));

    return unit * ([1, 2, 4, 6].find(factor => factor * unit >= value) || 10);
}

/**
 * Each unbroken run of values, as the points of a path.
 * @param {Line} line
 * @param {number} top
 */
function runsOf({values}, top) {
    /** @type {{from: number, to: number, points: string}[]} */
    const runs = [];

    values.forEach((value, x) => {
        if (value === undefined) return;
        if (values[x - 1] === undefined) runs.push({from: x, to: x, points: ''});
        const run = runs[runs.length - 1];
        run.to = x;
        run.points += ` ${x},${(100 - 100 * value / top).toFixed(1)}`;
    });
    return runs;
}

/**
 * @param {Line[]} lines
 * @param {number} top
 */
function plot(lines, top) {
    const width = lines[0].values.length - 1;
    const area = runsOf(lines[0], top).map(run => `M${run.from},100${run.points} ${run.to},100z`);
    const stroke = (/** @type {Line} */ line) =>
        runsOf(line, top).map(run => `M${run.points}h0`).join('');

    return svg('svg', {viewBox: `0 0 ${width} 100`, preserveAspectRatio: 'none', 'aria-hidden': 'true'},
        svg('path', {class: 'grid', d: `M0,0H${width}M0,50H${width}M0,100H${width}`}),
        svg('path', {class: 'area', d: area.join('')}),
        lines.map((line, i) => svg('path', {class: `line line${i}`, d: stroke(line)})).reverse(),
        svg('path', {class: 'pointer', d: pointed === null ? '' : `M${pointed},0v100`}));
}

/** @param {number | null} step */
function point(step) {
    if (step === pointed) return;
    pointed = step;
    redraw();
}

/**
 * The legend tells the latest values, or those under the pointer.
 * @param {Chart} description
 * @param {import('./types.js').Series} series
 */
export function chart({title, lines, format, least}, {first_s, step_s}) {
    const last = lines[0].values.length - 1;
    const top = roundUp(Math.max(least, ...lines.flatMap(({values}) => values.map(v => v || 0))));
    const msAt = (/** @type {number} */ step) => 1000 * (first_s + step * step_s);
    const reading = (/** @type {Line} */ {values}) => {
        const value = pointed === null ? values.filter(v => v !== undefined).pop() : values[pointed];
        return value === undefined ? '…' : format(value);
    };
    const onpointermove = (/** @type {PointerEvent & {currentTarget: Element}} */ event) => {
        const {left, width} = event.currentTarget.getBoundingClientRect();
        point(Math.min(last, Math.max(0, Math.round((event.clientX - left) / width * last))));
    };

    return h('figure', {class: 'chart'},
        h('figcaption', {}, h('h3', {}, title),
            h('span', {class: 'aside'}, pointed !== null && time(msAt(pointed)))),
        h('div', {class: 'readings'}, lines.map((line, i) =>
            h('span', {class: `line${i}`}, h('b', {}, reading(line)), line.name))),
        h('div', {class: 'plot', onpointermove, onpointerleave: () => point(null)},
            plot(lines, top), h('span', {}, format(top)), h('span', {}, format(top / 2))),
        h('div', {class: 'ticks'}, [0, last / 2, last].map(step =>
            h('span', {}, time(msAt(step), step_s * last > 86400 ? 'day' : 'minute')))));
}
