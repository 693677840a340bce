/* The part of a seed in which things go wrong. */
#pragma once

/* Runs the world until the plan's orders have been made, and then ends every fault. */
void storm_run(void);
