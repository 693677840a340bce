// The rows of a table that are ticked for a bulk action.

import {attempt} from './dialog.js';
import {h} from './dom.js';
import {button} from './parts.js';
import {redraw, stage} from './stage.js';
import {t} from './words.js';

/** @template Row */
export class Choice {
    /** @param {(row: Row) => string | number} keyOf */
    constructor(keyOf) {
        this.keyOf = keyOf;
        /** @type {Set<string | number>} */
        this.keys = new Set();
        /**
         * The rows of every page, as they were when they were chosen. Any action or tick ends it.
         * @type {Row[] | null}
         */
        this.whole = null;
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
            this.whole = null;
            redraw();
        };

        return h('label', {}, h('input', {type: 'checkbox', checked, onchange}), h('span', {}, name));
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

    /** @param {() => Promise<Row[]>} listAll */
    async widen(listAll) {
        const rows = await attempt(listAll());

        if (!rows || rows.length === 0) return;
        this.whole = rows;
        this.keys = new Set(rows.map(this.keyOf));
        stage.addEventListener('reload', () => { this.whole = null; }, {once: true});
        redraw();
    }

    /**
     * The bar of actions, while any of the rows is ticked. It goes before its table, so that the
     * keyboard need not pass every row to reach it.
     * @param {Row[]} rows
     * @param {(chosen: Row[]) => import('./dom.js').Child} actions
     * @param {() => Promise<Row[]>} [listAll] if there are more pages
     */
    bar(rows, actions, listAll) {
        const chosen = this.whole || this.among(rows);

        return chosen.length > 0 && h('div', {class: 'bulk', 'data-key': 'bulk'},
            h('strong', {}, t('choice.count', {count: chosen.length})),
            listAll && !this.whole && chosen.length === rows.length && h('span', {},
                button(t('choice.every_page'), () => this.widen(listAll), {id: 'every-page'})),
            actions(chosen));
    }
}
