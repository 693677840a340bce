#include "cli/config_file.h"

#include <confuse.h>
#include <inttypes.h>

#include "cli/config_screen.h"
#include "cli/file.h"

enum { FILE_BYTES_MAX = 16 << 20, WORD_MAX = 24 };

struct parse {
    struct config_file *file;
    const struct grammar *grammar;
    const char *text;
    cfg_t *root;
    struct section *last; /* in the file */
    bool is_inside;       /* `last` has not met its closing brace */
    bool is_releasing;    /* the library is freeing values because we told it to */
};

/* What the library holds for each value. */
struct value {
    struct setting setting;
    struct parse *parse;
};

__attribute__((format(printf, 4, 0))) static void
fail(const struct section *section, int line, const char *key, const char *format, va_list list)
{
    struct config_file *file = section->file;
    struct buffer message = {0}, printable = {0};

    if (file->failed)
        return;
    file->failed = true;
    buffer_add_text(&message, file->path);
    if (line > 0)
        buffer_format(&message, ":%d", line);
    if (section->name != NULL)
        buffer_format(&message, ": %s \"%s\"", section->kind->name, section->name);
    if (key != NULL)
        buffer_format(&message, ": %s", key);
    buffer_format(&message, ": %s", arena_vformat(file->arena, format, list));
    text_add_printable(&printable, buffer_text(&message));
    TEXT_COPY(file->error->text, buffer_text(&printable));
    buffer_clear(&printable);
    buffer_clear(&message);
}

void section_fail(const struct section *section, const char *format, ...)
{
    va_list list;

    va_start(list, format);
    fail(section, section->line, NULL, format, list);
    va_end(list);
}

void setting_fail(const struct setting *setting, const char *format, ...)
{
    va_list list;

    va_start(list, format);
    fail(setting->section, setting->line, setting->key, format, list);
    va_end(list);
}

static size_t index_of(const char *const *words, const char *word)
{
    size_t index = 0;

    while (words[index] != NULL && !text_equal(words[index], word))
        index++;
    return index;
}

const struct setting *section_list(const struct section *section, const char *key)
{
    size_t index = index_of(section->kind->keys, key);

    CHECK(section->kind->keys[index] != NULL);
    return section->first[index];
}

const struct setting *section_get(const struct section *section, const char *key)
{
    const struct setting *setting = section_list(section, key);

    if (setting != NULL && setting->next != NULL)
        setting_fail(setting, "give one value, not a list");
    return setting;
}

const char *section_text(const struct section *section, const char *key, const char *fallback)
{
    const struct setting *setting = section_get(section, key);

    return setting == NULL ? fallback : setting->text;
}

int64_t section_number(const struct section *section, const char *key, int64_t least, int64_t most,
                       int64_t fallback)
{
    const struct setting *setting = section_get(section, key);
    int64_t number = fallback;

    if (setting == NULL)
        return number;
    if (!text_to_integer(setting->text, least, most, &number))
        setting_fail(setting, "give a whole number from %" PRId64 " to %" PRId64, least, most);
    else if (setting->text[0] == '0' && setting->text[1] != '\0')
        setting_fail(setting, "drop the leading zero, which could mean an octal number");
    return number;
}

bool section_either(const struct section *section, const char *key, const char *usual,
                    const char *other)
{
    const char *text = section_text(section, key, usual);

    if (!text_equal(text, usual) && !text_equal(text, other))
        setting_fail(section_get(section, key), "give %s or %s", usual, other);
    return text_equal(text, other);
}

bool section_flag(const struct section *section, const char *key, bool fallback)
{
    return section_get(section, key) == NULL ? fallback
                                             : !section_either(section, key, "true", "false");
}

void *config_file_keep(const struct config_file *file, struct buffer *array)
{
    void *copy = (void *)arena_copy(file->arena, buffer_bytes(array)).data;

    buffer_clear(array);
    return copy;
}

/*
 * The library's callbacks take no context, so the parse rides in each section's first option.
 * That option's name is empty, which no file can name.
 */
static struct parse *parse_of(cfg_t *cfg)
{
    return (struct parse *)cfg_getnopt(cfg, 0)->simple_value.ptr;
}

static const struct section_kind *kind_of(const struct parse *parse, cfg_t *cfg)
{
    const struct section_kind *kind = parse->grammar->kinds;

    while (cfg != parse->root && !text_equal(kind->name, cfg_name(cfg)))
        kind++;
    return kind;
}

static struct section *section_of(struct parse *parse, cfg_t *cfg)
{
    struct config_file *file = parse->file;

    if (cfg == parse->root)
        return &file->top;
    if (!parse->is_inside) {
        struct section *section = arena_new(file->arena, 1, sizeof *section);

        /* While a section is being read, the root's line stays at its opening brace. */
        *section =
            (struct section){file, kind_of(parse, cfg),
                             arena_copy_text(file->arena, cfg_title(cfg)), parse->root->line};
        parse->last = parse->last->next = section;
        parse->is_inside = true;
    }
    return parse->last;
}

static bool is_plain_text(const char *text)
{
    for (struct bytes rest = bytes_of_text(text); rest.size > 0;)
        if (text_take_character(&rest) < ' ')
            return false;
    return true;
}

static int on_value(cfg_t *cfg, cfg_opt_t *option, const char *text, void *result)
{
    struct parse *parse = parse_of(cfg);
    struct arena *arena = parse->file->arena;
    struct section *section = section_of(parse, cfg);
    size_t index = index_of(section->kind->keys, cfg_opt_name(option));
    struct value *value = arena_new(arena, 1, sizeof *value);
    struct setting *setting = &value->setting;

    *value = (struct value){
        {section, section->kind->keys[index], arena_copy_text(arena, text), cfg->line}, parse};
    *(section->first[index] == NULL ? &section->first[index] : &section->last[index]->next) =
        setting;
    section->last[index] = setting;
    *(void **)result = value;
    if (text[0] == '\0')
        setting_fail(setting, "it is empty; give a value or remove the setting");
    if (!is_plain_text(text))
        setting_fail(setting, "it has a control character or is not UTF-8");
    return parse->file->failed ? -1 : 0;
}

/* The library lets a repeated key win silently. Its only sign is that the old value is freed. */
static void on_release(void *pointer)
{
    const struct value *value = pointer;

    if (!value->parse->is_releasing)
        setting_fail(&value->setting, "it is set a second time further down; keep one of them");
}

/* Takes the section away from the library, which would compare each new title with all before. */
static int on_section_end(cfg_t *cfg, cfg_opt_t *option)
{
    struct parse *parse = parse_of(cfg);
    cfg_t *own = cfg_opt_getnsec(option, 0);
    struct section *section = section_of(parse, own);

    for (size_t i = 0; section->kind->keys[i] != NULL; i++)
        section->is_emptied[i] =
            section->first[i] == NULL &&
            (cfg_getopt(own, section->kind->keys[i])->flags & CFGF_MODIFIED) != 0;
    parse->is_inside = false;
    parse->is_releasing = true;
    CHECK(cfg_opt_rmnsec(option, 0) == CFG_SUCCESS);
    parse->is_releasing = false;
    return 0;
}

/* An unknown word is quoted only where it stands as a key does: else it may be half a secret. */
static bool is_written_as_key(const char *text, int line, const char *word)
{
    size_t length = strlen(word);

    if (length > WORD_MAX || strpbrk(word, "0123456789") != NULL)
        return false;
    while (--line > 0 && strchr(text, '\n') != NULL)
        text = strchr(text, '\n') + 1;

    const char *found = memmem(text, strcspn(text, "\n"), word, length);
    if (found == NULL || (found > text && strchr("\"'", found[-1]) != NULL))
        return false;
    found += length + strspn(found + length, " \t");
    return *found == '=' || *found == '{' || (*found == '"' && found[-1] == ' ');
}

static void explain_unknown(const struct parse *parse, const struct setting *place,
                            const char *word)
{
    const struct grammar *grammar = parse->grammar;
    const struct section_kind *kind = place->section->kind;
    struct buffer known = {0};

    if (!is_written_as_key(parse->text, place->line, word)) {
        setting_fail(place, "expected KEY = VALUE; put a value that has spaces in double quotes");
        return;
    }
    for (size_t i = 0; kind->keys[i] != NULL; i++)
        buffer_format(&known, "%s%s", i > 0 ? ", " : "", kind->keys[i]);
    for (size_t i = 1; kind->name == NULL && i < grammar->kind_count; i++)
        buffer_format(&known, ", %s", grammar->kinds[i].name);
    setting_fail(place, "%s is unknown; here you can use %s", word, buffer_text(&known));
    buffer_clear(&known);
}

__attribute__((format(printf, 2, 0))) static void on_error(cfg_t *cfg, const char *format,
                                                           va_list list)
{
    struct parse *parse = parse_of(cfg);
    struct setting place = {.section = section_of(parse, cfg), .line = cfg->line};

    /* The messages that start with "missing" quote our own keys; the others quote the file. */
    if (text_equal(format, "no such option '%s'"))
        explain_unknown(parse, &place, va_arg(list, const char *));
    else if (strstr(format, "missing ") == format || strchr(format, '%') == NULL)
        fail(place.section, place.line, NULL, format, list);
    else
        setting_fail(&place, "expected KEY = \"VALUE\" or KEY = {\"VALUE\", \"VALUE\"}; look for "
                             "a missing or stray comma, value or brace");
}

/* Every key is a list of text: what it must hold is checked when it is asked for. */
static cfg_opt_t *describe_keys(struct parse *parse, const struct section_kind *kind, size_t *count)
{
    cfg_opt_t *options = arena_new(
        parse->file->arena, SECTION_KEYS_MAX + parse->grammar->kind_count + 1, sizeof *options);

    *count = 0;
    options[(*count)++] =
        (cfg_opt_t){.name = "", .type = CFGT_INT, .simple_value.ptr = (void **)parse};
    for (const char *const *key = kind->keys; *key != NULL; key++)
        options[(*count)++] =
            (cfg_opt_t)CFG_PTR_LIST_CB(*key, NULL, CFGF_NODEFAULT, on_value, on_release);
    return options;
}

static void run_parser(struct parse *parse)
{
    const struct grammar *grammar = parse->grammar;
    size_t count, unused;
    cfg_opt_t *options = describe_keys(parse, &grammar->kinds[0], &count);

    for (size_t i = 1; i < grammar->kind_count; i++) {
        cfg_opt_t *keys = describe_keys(parse, &grammar->kinds[i], &unused);

        options[count] = (cfg_opt_t)CFG_SEC(grammar->kinds[i].name, keys, CFGF_MULTI | CFGF_TITLE);
        options[count++].validcb = on_section_end;
    }
    parse->root = cfg_init(options, CFGF_NONE);
    CHECK(parse->root != NULL);
    cfg_set_error_function(parse->root, on_error);
    if (cfg_parse_buf(parse->root, parse->text) != CFG_SUCCESS)
        section_fail(parse->last, "expected KEY = VALUE, and found an empty key");
    parse->is_releasing = true;
    cfg_free(parse->root);
}

bool config_file_read(struct config_file *file, const struct grammar *grammar)
{
    struct buffer text = {0};
    struct error why;
    struct setting place = {.section = &file->top};

    file->top = (struct section){file, grammar->kinds};
    if (!file_read(file->path, FILE_BYTES_MAX, &text, &why) ||
        !config_screen((char *)buffer_text(&text), &place.line, &why))
        setting_fail(&place, "%s", why.text);
    else if (strspn(buffer_text(&text), " \t\n") == text.size)
        setting_fail(&place, "it has no settings; `kvit init` writes a first configuration");
    else
        run_parser(&(struct parse){file, grammar, buffer_text(&text), .last = &file->top});
    buffer_clear(&text);
    return !file->failed;
}
