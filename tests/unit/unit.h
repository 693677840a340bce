/* What every unit test includes: cmocka, and a helper to keep JSON literals readable. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* Returns a copy of `text` with each ' turned into ". The caller frees it. */
char *requote(const char *text);
