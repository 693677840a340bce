#include "wire/rejection.h"

#include "base/json_write.h"

void rejection_write_reason(struct buffer *out, const char *key, const struct rejection *rejection)
{
    json_open_object(out, key);
    json_put_text(out, "code", rejection->code);
    json_put_text(out, "detail", rejection->detail);
    if (rejection->errors != NULL)
        json_put_raw(out, "errors", bytes_of_text(rejection->errors));
    json_close_object(out);
}
