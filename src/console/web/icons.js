// Line drawings on a grid of 20.

import {svg} from './dom.js';

const PATHS = {
    overview: 'M3 3h6v7H3zM12 3h5v4h-5zM3 13h6v4H3zM12 10h5v7h-5z',
    reviews: 'M3 11l2.2-7h9.6L17 11v5H3zM3 11h4l1 2h4l1-2h4',
    receipts: 'M5 2.5h10v15l-2.5-1.5-2.5 1.5L7.5 16 5 17.5zM8 7h4M8 10.5h4',
    reports: 'M3 17h14M5.5 14V9M10 14V3.5M14.5 14V7',
    drives: 'M3 3.5h14v5H3zM3 11.5h14v5H3zM6 6h.1M6 14h.1',
    exchange: 'M3.5 6.5h13L13 3M16.5 13.5h-13L7 17',
    nodes: 'M7.5 2.5h5v4h-5zM2.5 13.5h5v4h-5zM12.5 13.5h5v4h-5zM10 6.5V10M5 13.5V10h10v3.5',
    audit: 'M10 2.5a7.5 7.5 0 1 0 .01 0M10 6v4l3 2',
    check: 'M4.5 10.5l3.5 3.5 7.5-8',
    alert: 'M10 3l8 14H2zM10 8.5V12M10 14.5v.1',
    info: 'M10 2.5a7.5 7.5 0 1 0 .01 0M10 9.5V14M10 6.5v.1',
    search: 'M9 3a6 6 0 1 0 .01 0M13.5 13.5L17.5 17.5',
    next: 'M8 5l5 5-5 5',
    back: 'M12 5l-5 5 5 5',
    theme: 'M16.5 12A7 7 0 1 1 8 3.5a6 6 0 0 0 8.5 8.5z',
    leave: 'M8 3.5H4v13h4M8.5 10H17l-3-3M17 10l-3 3',
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export function icon(name) {
    return svg('svg', {class: 'icon', viewBox: '0 0 20 20', 'aria-hidden': 'true'},
        svg('path', {d: PATHS[name]}));
}
