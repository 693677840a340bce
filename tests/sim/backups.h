/*
 * One backup, taken between any two commits, and restored later as often as chance has it.
 *
 * A restore takes the book's copy of the store back with it. What the drives have signed stays.
 */
#pragma once

void backups_begin(void);

/* Each happens in a step of its own. */
void backups_take_or_restore(void);

/* Moments that chance alone would seldom hit. The seed must have restores or repairs. */
void backups_may_take(void);
void backups_may_restore(void);
