#include "drivers/atol/atol_trace.h"

#include <ctype.h>

#include "base/json_read.h"

enum { PHONE_DIGITS = 7 };

static const char *const hidden_keys[] = {"clientInfo", "companyInfo",    "operator",
                                          "agentInfo",  "supplierInfo",   "rawData",
                                          "email",      "paymentsAddInfo"};

static bool is_hidden_key(const char *key)
{
    int64_t tag;

    for (size_t i = 0; i < COUNT_OF(hidden_keys); i++)
        if (text_equal(key, hidden_keys[i]))
            return true;
    return text_to_integer(key, 0, UINT16_MAX, &tag) && trace_hides_tag(tag);
}

/* An error's description may quote any value of the receipt. */
static bool may_quote_phone(const char *key, struct bytes value)
{
    size_t digits = 0;

    for (size_t i = 0; i < value.size; i++)
        digits += isdigit(value.data[i]) != 0;
    return digits >= PHONE_DIGITS && strcasestr(key, "description") != NULL;
}

/* In well-formed JSON: a string, a number or a word, or else one character. */
static struct bytes next_token(struct bytes rest)
{
    size_t size = 1;

    if (rest.data[0] == '"') {
        while (rest.data[size] != '"')
            size += rest.data[size] == '\\' ? 2 : 1;
        size++;
    } else if (isalnum(rest.data[0]) || rest.data[0] == '-') {
        while (size < rest.size && strchr(",]} \t\r\n", rest.data[size]) == NULL)
            size++;
    }
    return bytes_of(rest.data, size);
}

static bool is_before_colon(struct bytes rest)
{
    size_t place = 0;

    while (place < rest.size && isspace(rest.data[place]))
        place++;
    return place < rest.size && rest.data[place] == ':';
}

/* Token by token, so that what is shown is what was sent, down to the spelling of numbers. */
static void show_json(struct buffer *out, struct bytes rest)
{
    int depth = 0, hidden_depth = -1;
    char key[32] = "";

    while (rest.size > 0) {
        struct bytes token = next_token(rest);
        uint8_t first = token.data[0];
        bool is_value = first == '"' || first == '-' || isalnum(first);

        rest = bytes_of(rest.data + token.size, rest.size - token.size);
        if (first == '"' && is_before_colon(rest)) {
            TEXT_FORMAT(key, "%.*s", (int)token.size - 2, token.data + 1);
            if (hidden_depth < 0 && is_hidden_key(key))
                hidden_depth = depth;
            is_value = false;
        }
        if (depth == hidden_depth && (first == ',' || first == '}'))
            hidden_depth = -1;
        depth += (first == '{' || first == '[') - (first == '}' || first == ']');

        if (is_value &&
            (hidden_depth >= 0 || trace_hides_text(token) || may_quote_phone(key, token)))
            buffer_add_text(out, "\"***\"");
        else if (!isspace(first))
            buffer_add(out, token.data, token.size);
    }
}

void atol_trace_show(struct buffer *out, struct bytes body)
{
    struct json *root = NULL;

    if (json_parse(body, &root, &(struct error){0}) && json_kind(root) == JSON_OBJECT)
        show_json(out, body);
    else if (body.size > 0)
        buffer_format(out, "(%zu bytes that are not a JSON object)", body.size);
    json_free(root);
}

static void write_message(const struct trace *trace, char direction, struct buffer *head,
                          struct bytes body)
{
    atol_trace_show(head, body);
    trace_write(trace, direction, buffer_text(head));
    buffer_clear(head);
}

void atol_trace_call(const struct trace *trace, const struct http_call *call)
{
    struct buffer text = {0};

    if (!trace_is_on(trace))
        return;
    buffer_format(&text, "%s %s ", call->method, call->target);
    write_message(trace, '>', &text, call->body);
}

void atol_trace_result(const struct trace *trace, const struct http_result *result)
{
    struct buffer text = {0};

    if (result->outcome != HTTP_ANSWERED) {
        trace_write(trace, '!', result->failure);
    } else if (trace_is_on(trace)) {
        buffer_format(&text, "%d ", result->status);

        /* A refusal of credentials might quote them. */
        bool is_refusal = result->status == 401 || result->status == 403;
        write_message(trace, '<', &text, is_refusal ? bytes_of("", 0) : result->body);
    }
}
