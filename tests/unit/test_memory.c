#include "unit.h"

#include <stdalign.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/map.h"

static void arena_blocks_are_zeroed_aligned_and_apart(void **state)
{
    struct arena arena = {0};
    uint8_t *blocks[100];

    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        blocks[i] = arena_new(&arena, i, 67);
        assert_int_equal((uintptr_t)blocks[i] % alignof(max_align_t), 0);
        for (size_t at = 0; at < i * 67; at++)
            assert_int_equal(blocks[i][at], 0);
        memset(blocks[i], (int)i, i * 67);
    }
    for (size_t i = 1; i < COUNT_OF(blocks); i++)
        assert_true(blocks[i][0] == i && blocks[i][i * 67 - 1] == i);
    arena_clear(&arena);
    assert_string_equal(arena_format(&arena, "%s %d", "again", 2), "again 2");
    assert_string_equal((const char *)arena_copy(&arena, bytes_of("abc", 2)).data, "ab");
    assert_null(arena_copy_text(&arena, NULL));
    arena_clear(&arena);
}

static void an_arena_may_hold_itself(void **state)
{
    struct arena first = {0};
    struct arena *arena = arena_new(&first, 1, sizeof *arena);

    *arena = first;
    assert_string_equal(arena_copy_text(arena, "text"), "text");
    arena_clear(arena);
}

static void a_buffer_keeps_its_bytes_as_it_grows(void **state)
{
    static const char large[5000] = "large";
    struct buffer buffer = {0};

    assert_string_equal(buffer_text(&buffer), "");
    for (size_t i = 0; i < 3000; i++)
        buffer_add_byte(&buffer, (uint8_t)i);
    buffer_add(&buffer, large, sizeof large);
    buffer_format(&buffer, "%05d", 42);
    assert_int_equal(buffer.size, 8005);
    for (size_t i = 0; i < 3000; i++)
        assert_int_equal(buffer.data[i], (uint8_t)i);
    assert_string_equal(buffer_text(&buffer) + 3000, "large");
    assert_string_equal(buffer_text(&buffer) + 8000, "00042");
    buffer_clear(&buffer);
}

static void count_release(void *value)
{
    ++*(int *)value;
}

static void a_map_keeps_the_first_value_of_a_key(void **state)
{
    struct map map = {0};
    int releases[3] = {0};

    map_put(&map, "a", &releases[0]);
    assert_null(map_add(&map, "b", &releases[1]));
    assert_ptr_equal(map_add(&map, "a", &releases[2]), &releases[0]);
    assert_ptr_equal(map_get(&map, "b"), &releases[1]);
    map_remove(&map, "b");
    assert_null(map_get(&map, "b"));
    map_clear(&map, count_release);
    assert_null(map_get(&map, "a"));
    assert_true(releases[0] == 1 && releases[1] == 0 && releases[2] == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arena_blocks_are_zeroed_aligned_and_apart),
        cmocka_unit_test(an_arena_may_hold_itself),
        cmocka_unit_test(a_buffer_keeps_its_bytes_as_it_grows),
        cmocka_unit_test(a_map_keeps_the_first_value_of_a_key),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
