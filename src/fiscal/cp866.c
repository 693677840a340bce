#include "fiscal/cp866.h"

#include <iconv.h>
#include <pthread.h>

#include "base/text.h"

enum { REPERTOIRE_END = 0x2600 /* past CP866's last character, U+25A0 */ };

/* Written once, before the first read. */
static struct {
    char utf8[256][4];
    uint8_t bytes[REPERTOIRE_END]; /* 0 for a control character, and for what CP866 lacks */
} tables;
static pthread_once_t tables_once = PTHREAD_ONCE_INIT;

/* The first range that holds a character gives its substitute, which CP866 has. */
static const struct {
    int32_t first, last;
    const char *text;
} substitutes[] = {
    {0x0000, 0x009F, " "}, /* control characters */
    {L'«', L'«', "\""},       {L'»', L'»', "\""},  {L'“', L'‟', "\""},
    {L'″', L'″', "\""},       {L'‘', L'‛', "'"},   {L'′', L'′', "'"},
    {L'´', L'´', "'"},        {L'ʼ', L'ʼ', "'"},   {L'‐', L'―', "-"},
    {L'−', L'−', "-"},        {L'…', L'…', "..."}, {L'•', L'•', "·"},
    {L'₽', L'₽', "руб."}, {L'€', L'€', "EUR"}, {L'£', L'£', "GBP"},
    {L'§', L'§', "пар."},     {L'©', L'©', "(C)"}, {L'®', L'®', "(R)"},
    {L'™', L'™', "(TM)"},     {L'×', L'×', "x"},   {L'÷', L'÷', "/"},
    {L'±', L'±', "+/-"},      {L'≤', L'≤', "<="},  {L'≥', L'≥', ">="},
    {L'¹', L'¹', "1"},        {L'²', L'²', "2"},   {L'³', L'³', "3"},
    {L'º', L'º', "°"},        {L'¼', L'¼', "1/4"}, {L'½', L'½', "1/2"},
    {L'¾', L'¾', "3/4"},      {L'→', L'→', "->"},  {L'І', L'І', "I"},
    {L'і', L'і', "i"},        {L'Ґ', L'Ґ', "Г"},   {L'ґ', L'ґ', "г"},
    {L'À', L'Å', "A"},        {L'à', L'å', "a"},   {L'Æ', L'Æ', "AE"},
    {L'æ', L'æ', "ae"},       {L'Ç', L'Ç', "C"},   {L'ç', L'ç', "c"},
    {L'È', L'Ë', "E"},        {L'è', L'ë', "e"},   {L'Ì', L'Ï', "I"},
    {L'ì', L'ï', "i"},        {L'Ñ', L'Ñ', "N"},   {L'ñ', L'ñ', "n"},
    {L'Ò', L'Ø', "O"},        {L'ò', L'ø', "o"},   {L'Ù', L'Ü', "U"},
    {L'ù', L'ü', "u"},        {L'Ý', L'Ý', "Y"},   {L'ý', L'ý', "y"},
    {L'ß', L'ß', "ss"},       {L'Œ', L'Œ', "OE"},  {L'œ', L'œ', "oe"},
    {L'Š', L'Š', "S"},        {L'š', L'š', "s"},   {L'Č', L'Č', "C"},
    {L'č', L'č', "c"},        {L'Ž', L'Ž', "Z"},   {L'ž', L'ž', "z"},
    {0x2000, 0x200A, " "}, /* spaces of various widths */
    {0x2028, 0x2029, " "}, /* line and paragraph separators */
    {0x202F, 0x202F, " "}, /* narrow no-break space */
    {0x00AD, 0x00AD, ""},  /* soft hyphen */
    {0x0300, 0x036F, ""},  /* combining accents */
    {0x200B, 0x200F, ""},  /* zero-width characters */
    {0x202A, 0x202E, ""},  /* marks of direction */
    {0x2060, 0x2069, ""},  /* invisible joiners and isolates */
    {0xFE00, 0xFE0F, ""},  /* variation selectors */
    {0xFEFF, 0xFEFF, ""},  /* byte order mark */
};

/* Some systems write these letters as a base and a combining mark. */
static const struct {
    int32_t base, mark, whole;
} compositions[] = {
    {L'И', 0x306, L'Й'}, {L'и', 0x306, L'й'}, {L'Е', 0x308, L'Ё'}, {L'е', 0x308, L'ё'}};

static void build_tables(void)
{
    iconv_t converter = iconv_open("UTF-8", "CP866");

    CHECK((intptr_t)converter != -1);
    for (int byte = 1; byte <= UINT8_MAX; byte++) {
        char source = (char)byte, *from = &source, *to = tables.utf8[byte];
        size_t from_size = 1, to_size = sizeof tables.utf8[byte] - 1;

        CHECK(iconv(converter, &from, &from_size, &to, &to_size) == 0);
        struct bytes utf8 = bytes_of_text(tables.utf8[byte]);
        int32_t character = text_take_character(&utf8);
        CHECK(character > 0 && character < REPERTOIRE_END);
        if (byte >= ' ' && byte != 0x7F)
            tables.bytes[character] = (uint8_t)byte;
    }
    iconv_close(converter);
}

static uint8_t byte_for(int32_t character)
{
    return character >= 0 && character < REPERTOIRE_END ? tables.bytes[character] : 0;
}

/* Joins a combining mark to the letter in `*last`, if CP866 has the two as one. */
static bool compose(uint8_t *last, int32_t mark)
{
    for (size_t i = 0; i < COUNT_OF(compositions); i++) {
        if (compositions[i].mark == mark && byte_for(compositions[i].base) == *last) {
            *last = byte_for(compositions[i].whole);
            return true;
        }
    }
    return false;
}

static const char *substitute_for(int32_t character)
{
    for (size_t i = 0; i < COUNT_OF(substitutes); i++)
        if (character >= substitutes[i].first && character <= substitutes[i].last)
            return substitutes[i].text;
    return "?";
}

/* Appends the longest start of `*rest` that CP866 has, and takes it off. */
static void encode_run(struct buffer *out, struct bytes *rest)
{
    uint8_t *start = buffer_reserve(out, rest->size), *end = start;
    struct bytes left = *rest;

    for (struct bytes after = left; left.size > 0; left = after) {
        uint8_t byte = byte_for(text_take_character(&after));

        if (byte == 0)
            break;
        *end++ = byte;
    }
    out->size += (size_t)(end - start);
    *rest = left;
}

static bool encode(struct buffer *out, const char *text, bool may_grow)
{
    struct bytes rest = bytes_of_text(text);
    size_t start = out->size;
    bool exact = true;

    pthread_once(&tables_once, build_tables);
    for (encode_run(out, &rest); rest.size > 0; encode_run(out, &rest)) {
        int32_t character = text_take_character(&rest);

        if (out->size > start && compose(&out->data[out->size - 1], character))
            continue;
        const char *substitute = substitute_for(character);
        struct bytes run =
            bytes_of_text(may_grow || text_length(substitute) <= 1 ? substitute : "?");
        encode_run(out, &run);
        exact = false;
    }
    return exact;
}

bool cp866_encode(struct buffer *out, const char *text)
{
    return encode(out, text, true);
}

bool cp866_encode_within(struct buffer *out, const char *text, size_t limit)
{
    size_t start = out->size;
    bool exact = encode(out, text, true);

    if (!exact && out->size - start > limit) {
        out->size = start;
        encode(out, text, false);
    }
    return exact;
}

void cp866_decode(struct buffer *out, struct bytes text)
{
    uint8_t *start = buffer_reserve(out, 3 * text.size), *end = start;

    pthread_once(&tables_once, build_tables);
    for (size_t i = 0; i < text.size; i++)
        for (const char *utf8 = tables.utf8[text.data[i]]; *utf8 != '\0'; utf8++)
            *end++ = (uint8_t)*utf8;
    out->size += (size_t)(end - start);
}
