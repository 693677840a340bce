// The rows of a table that are ticked for a bulk action.

import {h} from './dom.js';
import {redraw} from './stage.js';
import {t} from './words.js';

/** @template Row */
export class Choice {
    /** @param {(row: Row) => string | number} keyOf */
    constructor(keyOf) {
        this.keyOf = keyOf;
        /** @type {Set<string | number>} */
        this.keys = new Set();
    }

    /** @param {Row[]} rows */
    among(rows) {
        return rows.filter(row => this.keys.has(this.keyOf(row)));
    }

    /**
     * @param {Row[]} rows that it ticks and clears
     * @param {string} name
     */
    box(rows, name) {
        const checked = this.among(rows).length === rows.length;
        const onchange = () => {
            rows.map(this.keyOf).forEach(key => this.keys[checked ? 'delete' : 'add'](key));
            redraw();
        };

        return h('label', {}, h('input', {type: 'checkbox', checked, onchange, 'aria-label': name}));
    }

    /**
     * @param {Row[]} rows
     * @returns {import('./parts.js').Column<Row>}
     */
    column(rows) {
        return {
            kind: 'tick',
            title: this.box(rows, t('choice.all')),
            cell: row => this.box([row], t('choice.one', {name: String(this.keyOf(row))})),
        };
    }

    /**
     * The bar of actions, while any of the rows is ticked.
     * @param {Row[]} rows
     * @param {(chosen: Row[]) => import('./dom.js').Child} actions
     */
    bar(rows, actions) {
        const chosen = this.among(rows);

        return chosen.length > 0 && h('div', {class: 'bulk', 'data-key': 'bulk'},
            h('strong', {}, t('choice.count', {count: chosen.length})), actions(chosen));
    }
}
