// What needs a person now, then how the work is going, then every slot.

import {get, session} from '../api.js';
import {chart} from '../chart.js';
import {h} from '../dom.js';
import {latency, number} from '../format.js';
import {showTallies} from '../frame.js';
import {card, empty, tabs} from '../parts.js';
import {rackLegend, rackMap} from '../rack_map.js';
import {t} from '../words.js';
import {attention} from './attention.js';
import {playground} from './playground.js';

/**
 * @typedef {import('../types.js').Series} Series
 * @typedef {[import('../types.js').Attention, Series, {slots: import('../types.js').Cell[]},
 *   import('../types.js').Playground | false]} Data
 */

const SPANS = ['15m', '3h', '24h', '30d'];

/** @param {Series} series */
function charts(series) {
    // The last step is still running. It counts once it is a minute old, by the time that it has had.
    const lastS = series.now_s - series.first_s - series.step_s * (series.steps.length - 1);
    const steps = lastS < 60 ? series.steps.slice(0, -1) : series.steps;
    const perMinute = (/** @type {'accepted' | 'formed'} */ key) => steps.map((step, i) =>
        60 * step[key] / (i === series.steps.length - 1 ? lastS : series.step_s));

    return h('div', {class: 'charts'}, [
        {title: t('chart.throughput'), least: 10, format: number, lines: [
            {name: t('chart.formed'), values: perMinute('formed')},
            {name: t('chart.accepted'), values: perMinute('accepted')}]},
        {title: t('chart.backlog'), least: 10, format: number, lines: [
            {name: t('chart.waiting'), values: steps.map(step => step.backlog)}]},
        {title: t('chart.latency'), least: 1000, format: latency, lines: [
            {name: t('chart.mean'), values: steps.map(step => step.mean_ms)},
            {name: t('chart.slowest'), values: steps.map(step => step.slowest_ms)}]},
    ].map(description => chart(description, series)));
}

/** @param {Data} data */
function draw([needs, series, {slots}, demo]) {
    return [
        demo && playground(demo),
        attention(needs, slots),
        card(t('overview.work'), charts(series),
            tabs('span', SPANS.map(span => [span, t(`span.${span}`)]))),
        slots.length > 0 ? card(t('overview.racks'), rackMap(slots), rackLegend(slots))
            : card(t('overview.racks'), empty('drives', t('drives.none'), t('drives.none_hint'))),
    ];
}

/**
 * @param {import('../place.js').Place} place
 * @returns {import('../stage.js').Screen<Data>}
 */
export function overviewScreen({query}) {
    const load = async () => {
        const data = await Promise.all([
            get('console/api/attention', {receipts: true}),
            get('console/api/series', {span: SPANS.includes(query.span) ? query.span : SPANS[0]}),
            get('console/api/map'),
            session.demo && get('console/api/demo'),
        ]);

        showTallies(data[0].reviews);
        return data;
    };

    return {title: t('nav.overview'), everyMs: session.demo ? 1000 : 3000, load, draw};
}
