#include "cli/spreadsheet.h"

#include <csv.h>
#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "base/memory.h"

enum { CHUNK_BYTES = 16 << 10, GROWTH_MAX = 4, CELL_STEP_BYTES = 4096 };
enum { STRICT = CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL, LENIENT = CSV_REPALL_NL };

struct spreadsheet {
    FILE *file;
    iconv_t decoder;
    const char *encoding;
    char raw[CHUNK_BYTES];
    size_t raw_size;
    struct error stop; /* why no text follows `text`, if the file does go on */

    struct buffer text;
    size_t origin, place; /* of the first row, and of the parser */
    char declared;
    bool is_settled;

    struct csv_parser parser;
    int64_t line;
    bool follows_return, has_row;
    struct buffer content; /* the row's cells, each with its NUL */
    struct buffer cells;
};

/* Bytes into text */

static void read_raw(struct spreadsheet *sheet)
{
    sheet->raw_size +=
        fread(sheet->raw + sheet->raw_size, 1, CHUNK_BYTES - sheet->raw_size, sheet->file);
    if (ferror(sheet->file))
        TEXT_FORMAT(sheet->stop.text, "cannot be read: %s", strerror(errno));
}

/* iconv lets through NUL, and numbers beyond the end of Unicode. */
static size_t sound_size(struct bytes text)
{
    size_t size = 0;

    for (struct bytes rest = text; rest.size > 0 && text_take_character(&rest) > 0;)
        size = text.size - rest.size;
    return size;
}

/* False if no more text will come. */
static bool decode_more(struct spreadsheet *sheet)
{
    if (sheet->stop.text[0] == '\0')
        read_raw(sheet);
    if (sheet->stop.text[0] != '\0' || sheet->raw_size == 0)
        return false;

    size_t room = GROWTH_MAX * sheet->raw_size;
    char *in = sheet->raw, *start = (char *)buffer_reserve(&sheet->text, room), *out = start;
    bool is_stuck = iconv(sheet->decoder, &in, &sheet->raw_size, &out, &room) == (size_t)-1 &&
                    (errno == EILSEQ || in == sheet->raw);
    size_t size = (size_t)(out - start), sound = sound_size(bytes_of(start, size));

    memmove(sheet->raw, in, sheet->raw_size);
    sheet->text.size += sound;
    if (is_stuck || sound < size)
        TEXT_FORMAT(sheet->stop.text,
                    "is not %s text; give the file's --encoding, which is CP1251 for a plain CSV "
                    "of Russian Excel or 1C",
                    sheet->encoding);
    return true;
}

static bool starts_with(const struct spreadsheet *sheet, const char *bytes)
{
    return sheet->raw_size >= strlen(bytes) && memcmp(sheet->raw, bytes, strlen(bytes)) == 0;
}

static void read_preamble(struct spreadsheet *sheet)
{
    static const char mark[] = "\xEF\xBB\xBF", declaration[] = "sep=";
    const char *start = buffer_text(&sheet->text), *at = start;

    at += strncmp(at, mark, strlen(mark)) == 0 ? strlen(mark) : 0;
    sheet->origin = (size_t)(at - start);
    at += *at == '"';
    if (strncasecmp(at, declaration, strlen(declaration)) != 0)
        return;
    at += strlen(declaration);
    if (*at != '\0' && strchr(";,\t|", *at) != NULL) {
        sheet->declared = *at;
        sheet->origin = (size_t)(at - start) + strcspn(at, "\r\n");
    }
}

static bool open_decoder(struct spreadsheet *sheet, struct error *error)
{
    if (starts_with(sheet, "PK\3\4") || starts_with(sheet, "\xD0\xCF\x11\xE0"))
        return FAIL(error, "it is a workbook or an archive; save the sheet as CSV");
    if (starts_with(sheet, "\xEF\xBB\xBF"))
        sheet->encoding = "UTF-8";
    if (starts_with(sheet, "\xFF\xFE") || starts_with(sheet, "\xFE\xFF"))
        sheet->encoding = "UTF-16";
    sheet->decoder = iconv_open("UTF-8", sheet->encoding);
    return (intptr_t)sheet->decoder != -1 ||
           FAIL(error, "there is no encoding \"%s\"; `iconv --list` names them", sheet->encoding);
}

struct spreadsheet *spreadsheet_new(FILE *file, const char *encoding, struct error *error)
{
    struct spreadsheet *sheet = memory_new(1, sizeof *sheet);

    sheet->file = file;
    sheet->encoding = encoding != NULL ? encoding : "UTF-8";
    read_raw(sheet);
    if (!open_decoder(sheet, error)) {
        free(sheet);
        return NULL;
    }
    decode_more(sheet);
    read_preamble(sheet);
    return sheet;
}

void spreadsheet_free(struct spreadsheet *sheet)
{
    if (sheet == NULL)
        return;
    buffer_clear(&sheet->cells);
    buffer_clear(&sheet->content);
    csv_free(&sheet->parser);
    buffer_clear(&sheet->text);
    iconv_close(sheet->decoder);
    free(sheet);
}

char spreadsheet_declared(const struct spreadsheet *sheet)
{
    return sheet->declared;
}

void spreadsheet_restart(struct spreadsheet *sheet, char delimiter)
{
    CHECK(!sheet->is_settled);
    csv_free(&sheet->parser);
    CHECK(csv_init(&sheet->parser, STRICT) == 0);
    csv_set_delim(&sheet->parser, (unsigned char)delimiter);
    csv_set_blk_size(&sheet->parser, CELL_STEP_BYTES);
    sheet->place = sheet->origin;
    sheet->line = 1;
    sheet->follows_return = false;
}

void spreadsheet_settle(struct spreadsheet *sheet)
{
    sheet->is_settled = true;
}

/* Text into rows */

/* What cannot be seen: controls, spaces of any width, and a stray byte order mark. */
static bool is_blank(int32_t character)
{
    return (character >= 0 && character <= ' ') || character == 0xA0 || character == 0x202F ||
           (character >= 0x2000 && character <= 0x200F) || character == 0xFEFF;
}

static void on_cell(void *data, size_t size, void *context)
{
    struct spreadsheet *sheet = context;
    const uint8_t *start = NULL, *end = NULL;

    for (struct bytes rest = bytes_of(data, size); rest.size > 0;) {
        const uint8_t *at = rest.data;

        if (!is_blank(text_take_character(&rest))) {
            start = start == NULL ? at : start;
            end = rest.data;
        }
    }
    if (start != NULL)
        buffer_add(&sheet->content, start, (size_t)(end - start));
    buffer_add_byte(&sheet->content, '\0');
}

static void on_row(int terminator, void *context)
{
    (void)terminator;
    ((struct spreadsheet *)context)->has_row = true;
}

/*
 * Up to the end of a line, and so of one row at most. A quote inside a bare cell is taken as it
 * is: ООО "Ромашка". One astray in a quoted cell is not, as it would swallow the rows after it.
 */
static bool parse_some(struct spreadsheet *sheet)
{
    const char *start = buffer_text(&sheet->text) + sheet->place;
    size_t length = strcspn(start, "\r\n"), size = length + (start[length] != '\0');

    for (size_t done = 0; (done += csv_parse(&sheet->parser, start + done, size - done, on_cell,
                                             on_row, sheet)) < size;) {
        CHECK(csv_error(&sheet->parser) == CSV_EPARSE);
        if (sheet->parser.quoted)
            return false;
        csv_set_opts(&sheet->parser, LENIENT);
        done += csv_parse(&sheet->parser, start + done, 1, on_cell, on_row, sheet);
        csv_set_opts(&sheet->parser, STRICT);
    }
    sheet->place += size;
    sheet->line +=
        start[length] == '\r' || (start[length] == '\n' && !(length == 0 && sheet->follows_return));
    sheet->follows_return = start[length] == '\r';
    return true;
}

static bool has_text(struct spreadsheet *sheet)
{
    if (sheet->is_settled && sheet->place == sheet->text.size)
        sheet->place = sheet->text.size = 0;
    while (sheet->place == sheet->text.size)
        if (!decode_more(sheet))
            return false;
    return true;
}

static enum spreadsheet_result read_row(struct spreadsheet *sheet, const char **fault)
{
    size_t size = 0;

    *fault = "a cell starts with a quote that does not end it; a quote inside is written twice";
    while (!sheet->has_row && has_text(sheet)) {
        size_t before = sheet->place;

        if (!parse_some(sheet))
            return SPREADSHEET_MALFORMED;
        if ((size += sheet->place - before) > SPREADSHEET_ROW_BYTES_MAX) {
            *fault = "the row is longer than 256 KiB, or a quote in it is never closed";
            return SPREADSHEET_MALFORMED;
        }
    }
    if (sheet->has_row)
        return SPREADSHEET_ROW;
    if (sheet->stop.text[0] != '\0')
        return SPREADSHEET_UNREADABLE;
    if (csv_fini(&sheet->parser, on_cell, on_row, sheet) != 0)
        return SPREADSHEET_MALFORMED;
    return sheet->has_row ? SPREADSHEET_ROW : SPREADSHEET_END;
}

enum spreadsheet_result spreadsheet_next(struct spreadsheet *sheet, struct spreadsheet_row *row,
                                         struct error *error)
{
    const char *fault = NULL;

    *row = (struct spreadsheet_row){sheet->line};
    sheet->has_row = false;
    sheet->content.size = sheet->cells.size = 0;

    enum spreadsheet_result result = read_row(sheet, &fault);
    if (result == SPREADSHEET_MALFORMED)
        TEXT_FORMAT(error->text, "line %" PRId64 ": %s", row->line, fault);
    if (result == SPREADSHEET_UNREADABLE)
        TEXT_FORMAT(error->text, "line %" PRId64 " %s", sheet->line, sheet->stop.text);
    for (size_t at = 0; result == SPREADSHEET_ROW && at < sheet->content.size; row->count++) {
        const char *cell = (const char *)sheet->content.data + at;

        buffer_add(&sheet->cells, &cell, sizeof cell);
        at += strlen(cell) + 1;
    }
    row->cells = BUFFER_ITEMS(&sheet->cells, const char *);
    return result;
}
