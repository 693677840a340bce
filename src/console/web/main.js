// The console's start, and the way from an address to its screen.

import {resumeSession, session, sessions, signIn} from './api.js';
import {attempt, explain} from './dialog.js';
import {byId, patch} from './dom.js';
import {countReviews, drawFrame} from './frame.js';
import {go, here, linkTo} from './place.js';
import {applyTheme} from './preferences.js';
import {auditScreen} from './screens/audit.js';
import {driveScreen, slotScreen} from './screens/drive.js';
import {drivesScreen} from './screens/drives.js';
import {exchangeScreen} from './screens/exchange.js';
import {nodesScreen} from './screens/nodes.js';
import {overviewScreen} from './screens/overview.js';
import {receiptScreen} from './screens/receipt.js';
import {receiptsScreen} from './screens/receipts.js';
import {reportsScreen} from './screens/reports.js';
import {reviewScreen} from './screens/review.js';
import {reviewsScreen} from './screens/reviews.js';
import {drawSignIn} from './screens/sign_in.js';
import {show, stage} from './stage.js';
import {loadWords} from './words.js';

const COUNT_PAUSE_MS = 10000;

/**
 * By section; a final slash stands for an item of it.
 * @type {Map<string, (place: import('./place.js').Place) => import('./stage.js').Screen<any>>}
 */
const SCREENS = new Map(Object.entries({
    'reviews': reviewsScreen,
    'reviews/': reviewScreen,
    'receipts': receiptsScreen,
    'receipts/': receiptScreen,
    'reports': reportsScreen,
    'drives': drivesScreen,
    'drives/': driveScreen,
    'slots/': slotScreen,
    'exchange': exchangeScreen,
    'nodes': nodesScreen,
    'audit': auditScreen,
}));

function draw() {
    const place = here();
    const open = SCREENS.get(place.section + (place.item && '/')) || overviewScreen;

    document.querySelectorAll('dialog').forEach(dialog => dialog.close());
    if (session.operator) {
        drawFrame(draw);
        show(open(place), linkTo(place.section, place.item, {after: place.query.after}));
    } else {
        show(null);
        drawSignIn(draw);
    }
}

function focusSearch() {
    const field = document.getElementById('search');

    if (field) field.focus();
}

/** @param {KeyboardEvent} event */
function findReceipt(event) {
    const isBusy = event.target instanceof Element && event.target.closest('input, textarea, dialog');
    const isSlash = event.key === '/' || (event.key === '.' && event.code === 'Slash'); // in Russian

    if (!isSlash || isBusy || event.ctrlKey || event.metaKey || !session.operator) return;
    event.preventDefault();
    if (document.getElementById('search')) {
        focusSearch();
    } else {
        stage.addEventListener('enter', focusSearch, {once: true});
        go(linkTo('receipts'));
    }
}

/** Only the demo takes a token from a link: a real one must not lie in a browser's history. */
async function followDemoLink() {
    const [, token] = /^#token=([\w-]+)$/.exec(location.hash) || [];

    if (!token) return;
    history.replaceState(null, '', location.pathname);
    if (session.demo) await attempt(signIn(token));
}

async function start() {
    applyTheme();
    await loadWords();
    try {
        await resumeSession();
    } catch (error) {
        patch(byId('app'), explain(error));
        return;
    }
    await followDemoLink();
    sessions.addEventListener('change', draw);
    sessions.addEventListener('change', countReviews);
    stage.addEventListener('reload', countReviews);
    window.addEventListener('hashchange', draw);
    window.addEventListener('keydown', findReceipt);
    setInterval(countReviews, COUNT_PAUSE_MS);
    draw();
    await countReviews();
}

start();
