/* The part of a seed after its faults: all work must finish, or stand for a true reason. */
#pragma once

/* Waits for that. Then it cuts the power, and holds all that the API shows against the book. */
void ending_run(void);
