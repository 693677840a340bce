#include "fiscal/measure.h"

#include <wchar.h>

/* Fingerprints depend on which spellings are known, so none may be added or taken away. */
static const struct {
    int64_t code;
    const char *name;
    const wchar_t *spellings[5];
} measures[] = {
    {MEASURE_PIECE, "шт", {L"шт", L"штука", L"штук", L"ед", L"pcs"}},
    {10, "г", {L"г", L"гр", L"грамм", L"g"}},
    {11, "кг", {L"кг", L"килограмм", L"kg"}},
    {12, "т", {L"т", L"тонна"}},
    {20, "см", {L"см", L"сантиметр", L"cm"}},
    {21, "дм", {L"дм", L"дециметр"}},
    {22, "м", {L"м", L"метр"}},
    {30, "кв. см", {L"квсм", L"см2"}},
    {31, "кв. дм", {L"квдм", L"дм2"}},
    {32, "кв. м", {L"квм", L"м2"}},
    {40, "мл", {L"мл", L"миллилитр", L"ml"}},
    {41, "л", {L"л", L"литр"}},
    {42, "куб. м", {L"кубм", L"м3"}},
    {50, "кВт·ч", {L"квтч", L"квтчас"}},
    {51, "Гкал", {L"гкал"}},
    {70, "сутки", {L"сутки", L"сут", L"день", L"дн"}},
    {71, "час", {L"час", L"ч"}},
    {72, "мин", {L"мин", L"минута"}},
    {73, "с", {L"с", L"сек", L"секунда"}},
    {80, "Кбайт", {L"кбайт", L"кб"}},
    {81, "Мбайт", {L"мбайт", L"мб"}},
    {82, "Гбайт", {L"гбайт", L"гб"}},
    {83, "Тбайт", {L"тбайт", L"тб"}},
};

/* A CP866 letter in lower case; 0 for punctuation that does not tell units apart. */
static wchar_t fold(uint8_t byte)
{
    if (byte >= 0x80 && byte <= 0x9F) /* А to Я */
        return L'а' + (byte - 0x80);
    if (byte >= 0xA0 && byte <= 0xAF) /* а to п */
        return L'а' + (byte - 0xA0);
    if (byte >= 0xE0 && byte <= 0xEF) /* р to я */
        return L'р' + (byte - 0xE0);
    if (byte >= 'A' && byte <= 'Z')
        return L'a' + (byte - 'A');
    return strchr(" .*-\xF9\xFA\xFF", byte) != NULL ? 0 : byte;
}

const char *measure_name(int64_t code)
{
    for (size_t i = 0; i < COUNT_OF(measures); i++)
        if (measures[i].code == code)
            return measures[i].name;
    return NULL;
}

int64_t measure_find(struct bytes name)
{
    wchar_t folded[20] = {0};
    size_t length = 0;

    if (name.size >= COUNT_OF(folded))
        return MEASURE_OTHER;
    for (size_t i = 0; i < name.size; i++) {
        folded[length] = fold(name.data[i]);
        length += folded[length] != 0;
    }
    for (size_t i = 0; i < COUNT_OF(measures); i++)
        for (size_t s = 0; s < COUNT_OF(measures[i].spellings); s++)
            if (measures[i].spellings[s] != NULL && wcscmp(measures[i].spellings[s], folded) == 0)
                return measures[i].code;
    return MEASURE_OTHER;
}
