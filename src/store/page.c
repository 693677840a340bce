#include "store/page.h"

#include "store/db.h"

size_t page_close(struct page *page, const struct db_result *result)
{
    page->next = 0;
    if (db_rows(result) <= page->limit)
        return db_rows(result);
    page->next = db_row(result, page->limit - 1).next->integer;
    return page->limit;
}
