#include "base/exposition.h"

#include "base/decimal.h"
#include "base/text.h"

enum { KOPECK_SCALE = 2, MILLISECOND_SCALE = 3, MICROSECOND_SCALE = 6 };

/* Closer around the 0.7 s that a drive takes. */
static const int64_t bounds_us[HISTOGRAM_BOUND_COUNT] = {
    500,    1000,   2500,   5000,    10000,   25000,   50000,    100000,
    250000, 500000, 750000, 1000000, 2000000, 5000000, 15000000, 60000000};

static bool ends_with(const char *name, const char *unit)
{
    return text_equal(strrchr(name, '_'), unit);
}

static void begin(struct exposition *out, const char *name, const char *type, const char *help)
{
    out->name = name;
    out->scale = ends_with(name, "_seconds")   ? MILLISECOND_SCALE
                 : ends_with(name, "_roubles") ? KOPECK_SCALE
                                               : 0;
    buffer_format(&out->text, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

void exposition_gauge(struct exposition *out, const char *name, const char *help)
{
    begin(out, name, "gauge", help);
}

void exposition_counter(struct exposition *out, const char *name, const char *help)
{
    begin(out, name, "counter", help);
}

void exposition_histogram(struct exposition *out, const char *name, const char *help)
{
    begin(out, name, "histogram", help);
}

/* One stray byte would make Prometheus drop the whole scrape. */
static void add_label(struct buffer *text, bool is_first, const char *name, const char *value)
{
    buffer_format(text, "%c%s=\"", is_first ? '{' : ',', name);
    for (struct bytes rest = bytes_of_text(value); rest.size > 0;) {
        const uint8_t *start = rest.data;
        int32_t character = text_take_character(&rest);

        if (character == '"' || character == '\\' || character == '\n')
            buffer_format(text, "\\%c", character == '\n' ? 'n' : (char)character);
        else if (character < 0)
            buffer_add_text(text, "\uFFFD");
        else
            buffer_add(text, start, (size_t)(rest.data - start));
    }
    buffer_add_byte(text, '"');
}

/* `bound` is a bucket's, or NULL. */
static void add_sample(struct exposition *out, const char *suffix, const char *const *labels,
                       const char *bound, struct decimal_text value)
{
    size_t count = 0;

    buffer_format(&out->text, "%s%s", out->name, suffix);
    for (; labels[count] != NULL; count += 2)
        add_label(&out->text, count == 0, labels[count], labels[count + 1]);
    if (bound != NULL)
        add_label(&out->text, count == 0, "le", bound);
    buffer_format(&out->text, "%s %s\n", count > 0 || bound != NULL ? "}" : "", value.text);
}

void exposition_put(struct exposition *out, int64_t value, const char *const *labels)
{
    add_sample(out, "", labels, NULL, decimal_format_short(value, out->scale));
}

void histogram_add(struct histogram *histogram, int64_t duration_us)
{
    size_t bucket = 0;

    while (bucket < HISTOGRAM_BOUND_COUNT && duration_us > bounds_us[bucket])
        bucket++;
    histogram->counts[bucket]++;
    histogram->sum_us += duration_us;
}

void exposition_put_histogram(struct exposition *out, const struct histogram *histogram,
                              const char *const *labels)
{
    int64_t count = 0;

    for (size_t i = 0; i <= HISTOGRAM_BOUND_COUNT; i++) {
        struct decimal_text bound = {"+Inf"};

        if (i < HISTOGRAM_BOUND_COUNT)
            bound = decimal_format_short(bounds_us[i], MICROSECOND_SCALE);
        count += histogram->counts[i];
        add_sample(out, "_bucket", labels, bound.text, decimal_format(count, 0));
    }
    add_sample(out, "_sum", labels, NULL,
               decimal_format_short(histogram->sum_us, MICROSECOND_SCALE));
    add_sample(out, "_count", labels, NULL, decimal_format(count, 0));
}
