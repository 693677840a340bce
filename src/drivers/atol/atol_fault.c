#include "drivers/atol/atol_fault.h"

#include "drivers/atol/atol_value.h"

enum { PRIVATE_DIGITS = 7 }; /* a word with this many may be a phone or a passport */

struct known_code {
    int code;
    enum blame blame;
    bool stops_printing;
    const char *meaning;
};

/*
 * The codes of ATOL's Driver 10. One that is not here is the device's fault: blaming the content
 * can fail a receipt for good, so it is kept for codes that can mean nothing else.
 */
static const struct known_code known_codes[] = {
    {1, BLAME_LINK, false, "the register is not connected"},
    {2, BLAME_LINK, false, "no link to the register"},
    {3, BLAME_LINK, false, "the register's port is busy"},
    {4, BLAME_LINK, false, "the register's port is missing"},
    {241, BLAME_LINK, false, "the link to the register was lost"},

    {68, BLAME_SHIFT, false, "the shift has expired"},
    {141, BLAME_SHIFT, false, "the shift has expired"},
    {73, BLAME_SHIFT, false, "the shift is closed"},
    {83, BLAME_SHIFT, false, "the shift is open"},

    {16, BLAME_CONTENT, false, "a sum was refused"},
    {17, BLAME_CONTENT, false, "a quantity was refused"},
    {52, BLAME_CONTENT, false, "cashless payments exceed the total"},
    {66, BLAME_CONTENT, false, "payments fall short of the total"},
    {128, BLAME_CONTENT, false, "a VAT sum was refused"},
    {243, BLAME_CONTENT, false, "a VAT sum was refused"},
    {143, BLAME_CONTENT, false, "the tax system was refused"},
    {144, BLAME_CONTENT, false, "a VAT rate was refused"},
    {215, BLAME_CONTENT, false, "an item's name does not suit its kind"},
    {216, BLAME_CONTENT, false, "a payment method was refused"},
    {217, BLAME_CONTENT, false, "an item's kind was refused"},
    {227, BLAME_CONTENT, false, "the total was refused"},
    {231, BLAME_CONTENT, false, "an excise sum was refused"},
    {405, BLAME_CONTENT, false, "a marking code was refused"},
    {409, BLAME_CONTENT, false, "a marking code was refused"},
    {412, BLAME_CONTENT, false, "a unit was refused"},
    {501, BLAME_CONTENT, false, "the task was not understood"},

    {44, BLAME_DEVICE, true, "no paper"},
    {45, BLAME_DEVICE, true, "the cover is open"},
    {46, BLAME_DEVICE, true, "the printer has failed"},
    {47, BLAME_DEVICE, true, "the printer has failed"},
    {114, BLAME_DEVICE, true, "the printer has overheated"},
    {32, BLAME_DEVICE, true, "a report was interrupted"},
    {151, BLAME_DEVICE, true, "a report was interrupted"},
    {175, BLAME_DEVICE, true, "a report was interrupted"},
    {177, BLAME_DEVICE, true, "the closing of a receipt was interrupted"},

    {55, BLAME_DEVICE, false, "the register is busy"},
    {82, BLAME_DEVICE, false, "a document is still open"},
    {200, BLAME_DEVICE, false, "a document is still open"},
    {203, BLAME_DEVICE, false, "a document is still open"},
    {115, BLAME_DEVICE, false, "the exchange with the drive failed"},
    {140, BLAME_DEVICE, false, "the exchange with the drive failed"},
    {159, BLAME_DEVICE, false, "the exchange with the drive failed"},
    {117, BLAME_DRIVE, false, "the drive is in the wrong state"},
    {118, BLAME_DRIVE, false, "the drive has failed"},
    {119, BLAME_DRIVE, false, "the drive has failed"},
    {166, BLAME_DRIVE, false, "there is no drive"},
    {120, BLAME_DRIVE, false, "the drive has expired"},
    {136, BLAME_DRIVE, false, "the drive is used up"},
    {121, BLAME_DRIVE, false, "the drive is full"},
    {137, BLAME_DRIVE, false, "too many documents wait for the OFD"},
    {122, BLAME_DEVICE, false, "the register's clock is wrong"},
    {142, BLAME_DEVICE, false, "the register's clock is wrong"},
    {30, BLAME_DEVICE, false, "the drive has no such data"},
    {123, BLAME_DEVICE, false, "the drive has no such data"},
};

static struct known_code look_up(int code)
{
    for (size_t i = 0; i < COUNT_OF(known_codes); i++)
        if (known_codes[i].code == code)
            return known_codes[i];
    return (struct known_code){code, BLAME_DEVICE, false, "the register reported an error"};
}

static bool is_private(const char *word, size_t size)
{
    size_t digits = 0;

    for (size_t i = 0; i < size; i++)
        digits += word[i] >= '0' && word[i] <= '9';
    return digits >= PRIVATE_DIGITS || memchr(word, '@', size) != NULL;
}

static void describe(struct fault *fault, const char *meaning, const char *description)
{
    struct buffer text = {0};

    buffer_add_text(&text, meaning);
    if (description != NULL && description[0] != '\0')
        buffer_add_byte(&text, ':');
    for (const char *word = description; word != NULL && *word != '\0';) {
        size_t size = strcspn(word, " ");

        buffer_add_byte(&text, ' ');
        if (is_private(word, size))
            buffer_add_text(&text, "***");
        else
            buffer_add(&text, word, size);
        word += size + strspn(word + size, " ");
    }
    TEXT_COPY(fault->text, buffer_text(&text));
    buffer_clear(&text);
}

/* Servers before 10.7 have the code and the description beside the status, not in `error`. */
static const char *read_error(const struct json *holder, int *code)
{
    const struct json *error = json_get(holder, "error");
    bool is_nested = json_kind(error) == JSON_OBJECT;
    int64_t number = 0;

    atol_value_integer(is_nested ? json_get(error, "code") : json_get(holder, "errorCode"),
                       INT32_MAX, &number);
    *code = (int)number;
    return json_text(is_nested ? json_get(error, "description")
                               : json_get(holder, "errorDescription"));
}

static struct fault fault_of_task(const struct json *task)
{
    const char *status = json_text(json_get(task, "status"));
    bool is_blocked = text_equal(status, "blocked");
    struct fault fault = {0};

    if (!is_blocked && !text_equal(status, "error") && !text_equal(status, "interrupted"))
        return fault;

    const char *description = read_error(task, &fault.code);
    struct known_code known = look_up(fault.code);
    fault.blame = is_blocked && known.blame != BLAME_LINK ? BLAME_DEVICE : known.blame;
    describe(&fault, known.meaning, description);
    return fault;
}

struct fault atol_fault_of_job(const struct json *results)
{
    struct fault fault = {0};

    for (size_t i = 0; i < json_count(results) && fault.text[0] == '\0'; i++)
        fault = fault_of_task(json_at(results, i));
    return fault;
}

struct fault atol_fault_of_http(int status, struct bytes body)
{
    struct fault fault = {status / 100 == 4 ? BLAME_DEVICE : BLAME_LINK};
    struct json *root;
    struct error error;
    char meaning[48];

    /* A refusal of credentials might quote them, and a page that is not JSON anything at all. */
    if (status == 401 || status == 403) {
        TEXT_FORMAT(fault.text, "the service refused the user and password (HTTP %d)", status);
        return fault;
    }
    TEXT_FORMAT(meaning, "the service answered HTTP %d", status);
    describe(&fault, meaning,
             json_parse(body, &root, &error) ? read_error(root, &fault.code) : NULL);
    json_free(root);
    return fault;
}

struct fault atol_fault_of_gap(const char *what)
{
    struct fault fault = {BLAME_LINK};

    TEXT_FORMAT(fault.text, "the reply does not tell %s", what);
    return fault;
}

bool atol_fault_stops_printing(const struct fault *fault)
{
    return fault->code != 0 && look_up(fault->code).stops_printing;
}
