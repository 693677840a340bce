#include "api/schemas.h"

#include "api/openapi.h"
#include "base/json_read.h"
#include "base/json_write.h"

#define COMPONENT "#/components/schemas/"

static const struct {
    const char *name, *component;
} roots[] = {{"command", "Order"}, {"event", "Event"}};

struct cutting {
    struct buffer *out;
    struct buffer needed; /* const char *: the components referred to so far */
};

static void put_reference(struct cutting *cutting, const char *component)
{
    const char **needed = BUFFER_ITEMS(&cutting->needed, const char *);
    char pointer[128];

    TEXT_FORMAT(pointer, "#/$defs/%s", component);
    json_put_text(cutting->out, "$ref", pointer);
    for (size_t i = 0; i < BUFFER_COUNT(&cutting->needed, const char *); i++)
        if (text_equal(needed[i], component))
            return;
    buffer_add(&cutting->needed, &component, sizeof component);
}

/* NOLINTNEXTLINE(misc-no-recursion): the document is no deeper than JSON_DEPTH_MAX */
static void copy(struct cutting *cutting, const char *key, const struct json *value)
{
    struct buffer scalar = {0};

    if (text_equal(key, "$ref")) {
        CHECK(strncmp(json_text(value), COMPONENT, strlen(COMPONENT)) == 0);
        put_reference(cutting, json_text(value) + strlen(COMPONENT));
    } else if (json_kind(value) == JSON_OBJECT) {
        json_open_object(cutting->out, key);
        for (struct json_member m = json_first(value); m.key != NULL; m = json_next(m))
            copy(cutting, m.key, m.value);
        json_close_object(cutting->out);
    } else if (json_kind(value) == JSON_ARRAY) {
        json_open_array(cutting->out, key);
        for (size_t i = 0; i < json_count(value); i++)
            copy(cutting, NULL, json_at(value, i));
        json_close_array(cutting->out);
    } else {
        json_print(&scalar, value);
        json_put_raw(cutting->out, key, buffer_bytes(&scalar));
        buffer_clear(&scalar);
    }
}

static void cut(struct buffer *out, const char *name, const char *root)
{
    struct cutting cutting = {out};
    struct json *document;
    struct error error;

    CHECK(json_parse_trusted(openapi_document(), &document, &error));
    const struct json *components = json_get(json_get(document, "components"), "schemas");

    json_open_object(out, NULL);
    json_put_text(out, "$schema", "https://json-schema.org/draft/2020-12/schema");
    json_put_text(out, "title", name);
    put_reference(&cutting, root);
    json_open_object(out, "$defs");
    for (size_t i = 0; i < BUFFER_COUNT(&cutting.needed, const char *); i++) {
        const char *component = BUFFER_ITEMS(&cutting.needed, const char *)[i];

        copy(&cutting, component, json_get(components, component));
    }
    json_close_object(out);
    json_close_object(out);
    buffer_clear(&cutting.needed);
    json_free(document);
}

bool schemas_write(struct buffer *out, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(roots); i++) {
        if (text_equal(name, roots[i].name)) {
            cut(out, name, roots[i].component);
            return true;
        }
    }
    return false;
}
