/* What every unit test includes: cmocka, and a few helpers. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

/* Returns a copy of `text` with each ' turned into ". The caller frees it. */
char *requote(const char *text);

/* Opens a file in the folder $KVIT_SAMPLES. The test is skipped if that is not set. */
FILE *open_sample(const char *path);
