/* Looking up a window of positions in the table of winners.
 *
 * Each loop either fetches or computes. The processor so has many fetches under way at once, and the compiler turns
 * the computing into vector instructions. On x86-64 the same code is compiled again for wider vectors. */
#include "winners.h"

#if defined(__GNUC__) && defined(__x86_64__)
#define HAS_WIDER_VECTORS
#define COMPILED_INTO_EACH_CALLER __attribute__((always_inline))
#else
#define COMPILED_INTO_EACH_CALLER
#endif

COMPILED_INTO_EACH_CALLER static inline void find(const Winners *winners, const uint32_t *__restrict chars,
                                                  size_t count, Window *__restrict window) {
    const Winners table = *winners;
    uint32_t letters[WINDOW + 2], pairs[WINDOW], thirds[WINDOW];
    uint32_t of_two[WINDOW], of_three[WINDOW]; /* a bucket, then its pilot, then a slot */
    Entry twos[WINDOW], threes[WINDOW];

    for (size_t at = 0; at < count + 2; at++) letters[at] = table.letters[chars[at]];
    for (size_t at = 0; at < count; at++) {
        pairs[at] = (letters[at] & CODE_MASK) << CODE_BITS | (letters[at + 1] & CODE_MASK);
        thirds[at] = letters[at + 2] & CODE_MASK;
        of_two[at] = bucket_of(&table, pairs[at], 0);
        of_three[at] = bucket_of(&table, pairs[at], thirds[at]);
    }
    for (size_t at = 0; at < count; at++) {
        of_two[at] = table.pilots[of_two[at]];
        of_three[at] = table.pilots[of_three[at]];
    }
    for (size_t at = 0; at < count; at++) {
        of_two[at] = slot_of(&table, pairs[at], 0, of_two[at]);
        of_three[at] = slot_of(&table, pairs[at], thirds[at], of_three[at]);
    }
    for (size_t at = 0; at < count; at++) {
        twos[at] = table.slots[of_two[at]];
        threes[at] = table.slots[of_three[at]];
    }
    for (size_t at = 0; at < count; at++) {
        const Entry two = twos[at], three = threes[at];
        uint32_t not_two = ((two.length_and_pair & PAIR_MASK) ^ pairs[at]) | (two.id_and_third & CODE_MASK);
        uint32_t not_three = ((three.length_and_pair & PAIR_MASK) ^ pairs[at]) | ((three.id_and_third & CODE_MASK) ^ thirds[at]);
        uint32_t id = (letters[at] >> CODE_BITS) - 1, length = letters[at] > CODE_MASK;
        id = not_two ? id : two.id_and_third >> CODE_BITS;
        length = not_two ? length : two.length_and_pair >> PAIR_BITS;
        id = not_three ? id : three.id_and_third >> CODE_BITS;
        length = not_three ? length : three.length_and_pair >> PAIR_BITS;
        window->ids[at] = id;
        window->lengths[at] = (letters[at] | letters[at + 1] | letters[at + 2]) & AVOID ? 0 : length;
    }
    for (size_t past = 0; past < SHORT; past++) window->lengths[count + past] = 0;
}

#ifdef HAS_WIDER_VECTORS
__attribute__((target("avx2"))) static void find_with_avx2(const Winners *winners, const uint32_t *chars, size_t count,
                                                           Window *window) {
    find(winners, chars, count, window);
}
#endif

void winners_find(const Winners *winners, const uint32_t *chars, size_t count, Window *window) {
#ifdef HAS_WIDER_VECTORS
    if (__builtin_cpu_supports("avx2")) {
        find_with_avx2(winners, chars, count, window);
        return;
    }
#endif
    find(winners, chars, count, window);
}
