// The reader's language and theme, which this browser remembers.

import {h} from './dom.js';
import {icon} from './icons.js';
import {LANGUAGES, language, loadWords, t} from './words.js';

const systemIsDark = matchMedia('(prefers-color-scheme: dark)');

function systemTheme() {
    return systemIsDark.matches ? 'dark' : 'light';
}

export function applyTheme() {
    document.documentElement.dataset.theme = localStorage.getItem('theme') || systemTheme();
}

/** Choosing the system's own theme goes back to following it. */
function switchTheme() {
    const theme = document.documentElement.dataset.theme === 'dark' ? 'light' : 'dark';

    if (theme === systemTheme()) localStorage.removeItem('theme');
    else localStorage.setItem('theme', theme);
    applyTheme();
}

/** @param {() => void} onLanguage */
export function preferences(onLanguage) {
    const other = language() === 'ru' ? 'en' : 'ru';
    const switchLanguage = async () => {
        localStorage.setItem('language', other);
        await loadWords();
        onLanguage();
    };

    return [
        h('button', {id: 'language', class: 'quiet', lang: other, onclick: switchLanguage},
            LANGUAGES[other]),
        h('button', {id: 'theme', class: 'quiet', title: t('theme'), 'aria-label': t('theme'),
            onclick: switchTheme}, icon('theme')),
    ];
}

systemIsDark.addEventListener('change', applyTheme);
