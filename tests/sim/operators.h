/*
 * The operators. Two of them work the same list of reviews, each from a view that may be long out
 * of date, and take any action that it offers; now and then one that it does not.
 */
#pragma once

void operators_begin(void);
