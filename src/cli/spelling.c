#include "cli/spelling.h"

#include <ctype.h>

#include "base/decimal.h"
#include "base/text.h"
#include "fiscal/sums.h"

#define DIGITS "0123456789"

enum { SMALL_A = 0x430, SMALL_YE = 0x435, SMALL_YA = 0x44F, ALPHABET = 32, NUMERO = 0x2116 };

/* Words */

static int32_t plain_character(int32_t character)
{
    if (character >= 'A' && character <= 'Z')
        return tolower(character);
    if (character >= SMALL_A - ALPHABET && character < SMALL_A)
        return character + ALPHABET;
    if (character == 0x401 || character == 0x451)
        return SMALL_YE;
    if (character <= ' ' || character == 0xA0 || character == 0x202F ||
        (character >= 0x2000 && character <= 0x200A))
        return ' ';
    if (character == 0x2212 || character == 0x2013)
        return '-';
    return character == 0x2019 ? '\'' : character;
}

static bool is_in_word(int32_t character)
{
    return (character < 0x80 && isalnum(character)) || character == NUMERO ||
           (character >= SMALL_A && character <= SMALL_YA);
}

static struct spelling respell(const char *text, bool only_words)
{
    struct spelling result = {{0}};
    char *out = result.text;

    for (struct bytes rest = bytes_of_text(text); rest.size > 0;) {
        const uint8_t *at = rest.data;
        int32_t character = plain_character(text_take_character(&rest));

        if (out + sizeof(int32_t) >= result.text + sizeof result.text)
            return (struct spelling){"?"};
        if (only_words && !is_in_word(character)) {
            if (out > result.text && out[-1] != ' ')
                *out++ = ' ';
        } else if (character < 0x80) {
            *out++ = (char)character;
        } else if (character >= SMALL_A && character <= SMALL_YA) {
            *out++ = (char)(0xC0 | character >> 6);
            *out++ = (char)(0x80 | (character & 0x3F));
        } else {
            out = mempcpy(out, at, (size_t)(rest.data - at));
        }
    }
    if (only_words && out > result.text && out[-1] == ' ')
        out[-1] = '\0';
    return result;
}

struct spelling spelling_plain(const char *text)
{
    return respell(text, false);
}

struct spelling spelling_words(const char *text)
{
    return respell(text, true);
}

bool spelling_is_among(const char *words, const char *list)
{
    size_t size = strlen(words);

    for (const char *end; *list != '\0'; list = end + (*end == '|')) {
        end = strchrnul(list, '|');
        if ((size_t)(end - list) == size && memcmp(list, words, size) == 0)
            return true;
    }
    return false;
}

enum operation spelling_read_operation(const char *text)
{
    static const char *const names[] = {
        [OPERATION_SELL] = "sell|sale|payment|sell correction|приход|продажа|оплата|"
                           "коррекция прихода",
        [OPERATION_SELL_REFUND] = "sell refund|refund|return|sell refund correction|возврат|"
                                  "возврат прихода|возврат продажи|возврат оплаты|"
                                  "коррекция возврата прихода",
        [OPERATION_BUY] = "buy|payout|buy correction|расход|выплата|коррекция расхода",
        [OPERATION_BUY_REFUND] = "buy refund|buy refund correction|возврат расхода|"
                                 "коррекция возврата расхода",
    };
    struct spelling words = spelling_words(text);

    for (enum operation each = OPERATION_SELL; each <= OPERATION_BUY_REFUND; each++)
        if (spelling_is_among(words.text, names[each]))
            return each;
    return OPERATION_UNKNOWN;
}

/* Sums */

bool spelling_is_scientific(const char *text)
{
    if (strspn(text, DIGITS) != 1)
        return false;
    text++;
    if (*text == '.' || *text == ',')
        text += 1 + strspn(text + 1, DIGITS);
    return (*text == 'E' || *text == 'e') && text[1] == '+' && text[2] != '\0' &&
           text[2 + strspn(text + 2, DIGITS)] == '\0';
}

/* Each takes the word off its end of the text if it is there, and the spaces beside it. */

static bool take_prefix(char **text, const char *word)
{
    if (strncmp(*text, word, strlen(word)) != 0)
        return false;
    *text += strlen(word);
    *text += strspn(*text, " ");
    return true;
}

static bool take_suffix(char *text, const char *word)
{
    size_t size = strlen(text);

    if (size < strlen(word) || !text_equal(text + size - strlen(word), word))
        return false;
    for (size -= strlen(word); size > 0 && text[size - 1] == ' ';)
        size--;
    text[size] = '\0';
    return true;
}

/* -5, 5- and (5) are all negative. Returns whether there was a sign. */
static bool take_sign(char **text, bool *is_negative)
{
    *is_negative = take_prefix(text, "-") || take_suffix(*text, "-") ||
                   (**text == '(' && take_suffix(*text, ")") && take_prefix(text, "("));
    return *is_negative || take_prefix(text, "+");
}

static void take_currency(char **text)
{
    static const char *const names[] = {"₽", "рублей", "рубля", "рубль", "руб.",
                                        "руб", "р.",     "р",     "rub",   "rur"};

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (take_suffix(*text, names[i]) || take_prefix(text, names[i]))
            return;
}

/* Where the fraction's mark is, or the end if there is none. NULL if that cannot be told. */
static const char *find_mark(const char *text, char decimal_mark)
{
    const char *end = text + strlen(text), *last = end;

    if (decimal_mark != 0)
        return strchrnul(text, decimal_mark);
    for (const char *at = text; at < end; at++)
        last = *at == '.' || *at == ',' ? at : last;
    if (last == end || strchr(text, *last) != last)
        return end;

    size_t lead = strspn(text, DIGITS);
    bool may_be_thousands = text + lead == last && lead >= 1 && lead <= 3 && text[0] != '0' &&
                            end - last == 4 && strspn(last + 1, DIGITS) == 3;
    return may_be_thousands ? NULL : last;
}

/* Copies the digits before `end`. False unless they are in one run, or in groups of three. */
static bool ungroup(const char *text, const char *end, char *out)
{
    size_t lead = strspn(text, DIGITS);
    char separator = text[lead];

    out = mempcpy(out, text, lead);
    if (text + lead < end && (lead < 1 || lead > 3 || text[0] == '0' || !strchr(" '.,", separator)))
        return false;
    for (text += lead; text < end; text += 4) {
        if (*text != separator || strspn(text + 1, DIGITS) != 3)
            return false;
        out = mempcpy(out, text + 1, 3);
    }
    *out = '\0';
    return true;
}

/* Each fills `number` for decimal_parse. */
static const char *respell_usual(const char *text, char decimal_mark, char *number, size_t size)
{
    const char *mark = find_mark(text, decimal_mark);
    struct spelling whole = {{0}};

    if (mark == NULL)
        return "may have a fraction or thousands; give --decimal comma or --decimal point";

    const char *fraction = mark + (*mark != '\0');
    if (strpbrk(text, DIGITS) == NULL || !ungroup(text, mark, whole.text) ||
        fraction[strspn(fraction, DIGITS)] != '\0')
        return "is not a sum in roubles";
    text_format(number, size, "0%s.%s0", whole.text, fraction);
    return NULL;
}

/* A power of ten is taken only where the digits before it reach the kopecks. */
static const char *respell_scientific(const char *text, char *number, size_t size)
{
    const char *fraction = text + 2, *power = strchr(text, 'e');
    int64_t exponent = 0;

    if (!text_to_integer(power + 2, 0, power - fraction - 2, &exponent))
        return "has been rounded by a spreadsheet; format the column as a number, and save again";
    text_format(number, size, "%c.%s", text[0], fraction);
    return NULL;
}

const char *spelling_read_sum(const char *text, char decimal_mark, int64_t *kopecks)
{
    enum { SCALE = 6, KOPECK = 10000 }; /* what lies beyond is the noise of floating point */
    struct spelling plain = spelling_plain(text);
    char *rest = plain.text, number[sizeof plain.text + sizeof "0.0"] = "";
    bool is_negative = false, has_sign = take_sign(&rest, &is_negative);
    int64_t scaled = 0;

    take_currency(&rest);
    if (!has_sign)
        take_sign(&rest, &is_negative);

    const char *fault = spelling_is_scientific(rest)
                            ? respell_scientific(rest, number, sizeof number)
                            : respell_usual(rest, decimal_mark, number, sizeof number);
    if (fault != NULL)
        return fault;

    enum decimal_result result = decimal_parse(number, SCALE, &scaled);
    CHECK(result != DECIMAL_INVALID);
    if (result == DECIMAL_TOO_LARGE || scaled / KOPECK > MONEY_MAX_KOPECKS)
        return "is more than a receipt can be";
    if (scaled % KOPECK != 0)
        return "has a fraction of a kopeck";
    *kopecks = (is_negative ? -scaled : scaled) / KOPECK;
    return NULL;
}
