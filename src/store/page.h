/* Paging through the lists that queries give. */
#pragma once

#include "base/check.h"

struct db_result;

/* A page of a list that is in the order of a positive key. */
struct page {
    int64_t after; /* 0 for the first */
    size_t limit;
    int64_t next;         /* set to the `after` of the next page, or 0 */
    bool is_newest_first; /* only where a list says that it can be */
};

/* The key that the page lies beyond. */
static inline int64_t page_edge(const struct page *page)
{
    return page->is_newest_first && page->after == 0 ? INT64_MAX : page->after;
}

/*
 * For a query that asked for one row more than the page holds, with the key first: sets `next`,
 * and returns the count of rows that belong to the page.
 */
size_t page_close(struct page *page, const struct db_result *result);
