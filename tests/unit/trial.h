/* Runs a command through both stages, and compares what came of it. JSON is written with '. */
#pragma once

#include "unit.h"

#include "wire/command.h"

#define TRIAL_INN "1234567894"
#define TRIAL_NOW_MS INT64_C(1798880400000) /* 2027-01-02 12:00 in Moscow */

/* The parts of a plain receipt, for tests that vary the rest. */
#define BUYER "'client':{'email':'b@example.com'}"
#define TEA "'name':'Чай','price':150,'quantity':2,'vat':{'type':'vat22'}"
#define ITEMS "'items':[{" TEA "}]"
#define PAID(sum) "'payments':[{'type':1,'sum':" #sum "}]"
#define PLAIN BUYER "," ITEMS "," PAID(300)

/* With `item` added to the one item, or with `items` in place of it. */
#define WITH_ITEM(item) BUYER ",'items':[{" TEA "," item "}]," PAID(300)
#define WITH_ITEMS(items, sum) BUYER ",'items':[" items "]," PAID(sum)
#define LINE(figures) "{'name':'x','vat':{'type':'none'}," figures "}"

struct trial {
    const char *body;  /* the members of `receipt`, or of `correction` for such an operation */
    const char *outer; /* further members of the command */
    const char *whole; /* in place of both: the command itself */
    enum dialect dialect;
    const char *operation;       /* NULL for "sell" */
    unsigned formats;            /* 0 for both */
    const struct seller *seller; /* NULL for one with nothing but TRIAL_INN */

    /* What trial_check expects. Notes are pointers, less "/receipt/", with spaces between. */
    const char *faults, *warnings; /* NULL for none */
    const char *says;              /* found in some note's detail */
    const char *tags;              /* in notation: elements that the receipt has */
    const char *item;              /* likewise, that its first item has */
};

void trial_run(struct command *command, struct arena *arena, const struct trial *trial);
void trial_check(const struct trial *trials, size_t count);

#define TRIALS(...)                                                                                \
    do {                                                                                           \
        const struct trial trials[] = {__VA_ARGS__};                                               \
        trial_check(trials, COUNT_OF(trials));                                                     \
    } while (0)

/* `text` so many times over. */
const char *trial_repeat(struct arena *arena, const char *text, const char *between, size_t count);
