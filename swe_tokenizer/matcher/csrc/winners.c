#include "winners.h"

#include <stdlib.h>
#include <string.h>

/* The common characters are numbered from 1; the rest have code 0, which is in no key, or AVOID. */
#define CODE_BITS 15
#define CODE_MASK ((1u << CODE_BITS) - 1)
#define AVOID (1u << (CODE_BITS - 1))
#define MAX_BUCKET 32
#define EMPTY UINT64_MAX

/* An answer is (SHORT - length) << ID_BITS | id + 1, so that the longest piece has the smallest. An answer
 * with 0 in its ID_BITS is none. */
#define ID_BITS 17
#define ID_MASK ((1u << ID_BITS) - 1)
#define ANSWER_BITS (ID_BITS + 2)
#define MAX_ID (ID_MASK - 1)
#define ASK_THE_TRIE 0u

/* A key has its first character in the top bits. That of a pair ends with code 0. */
#define FIRST (64 - CODE_BITS)
#define SECOND (FIRST - CODE_BITS)
#define KEY_MASK (UINT64_MAX << ANSWER_BITS)
#define PAIR_MASK (UINT64_MAX << SECOND)
#define ANY_AVOID ((uint64_t)AVOID << FIRST | (uint64_t)AVOID << SECOND | (uint64_t)AVOID << ANSWER_BITS)

static inline uint64_t hash(uint64_t key) { return (key >> ANSWER_BITS) * 0x9E3779B97F4A7C15u; }

static inline uint64_t *slot_of(const Winners *winners, uint64_t key) {
    uint64_t bits = hash(key), pilot = winners->pilots[bits >> winners->bucket_shift];
    return winners->slots + ((bits ^ pilot) * 0xBF58476D1CE4E5B9u >> winners->slot_shift);
}

/* Find a pilot that sends the `count` entries of one bucket to empty slots, and put them there. */
static bool place(Winners *winners, const uint64_t *entries, size_t count) {
    uint16_t *pilot = &winners->pilots[hash(entries[0]) >> winners->bucket_shift];
    do {
        size_t placed = 0;
        for (uint64_t *slot; placed < count && *(slot = slot_of(winners, entries[placed])) == EMPTY;)
            *slot = entries[placed++];
        if (placed == count) return true;
        while (placed) *slot_of(winners, entries[--placed]) = EMPTY;
    } while (++*pilot);
    return false;
}

/* Place the buckets from the largest down, while there is most room. `fits` says whether all found a pilot. */
static bool fill(Winners *winners, const uint64_t *entries, size_t count, bool *fits) {
    uint32_t bits = 2;
    while (((size_t)7 << bits) < 8 * count) bits++;
    size_t slots = (size_t)1 << bits, buckets = slots / 2, largest = 0;
    winners->slot_shift = 64 - bits;
    winners->bucket_shift = 65 - bits;
    winners->slots = malloc(slots * sizeof *winners->slots);
    winners->pilots = calloc(buckets, sizeof *winners->pilots);
    size_t *starts = calloc(buckets + 1, sizeof *starts);
    uint64_t *sorted = malloc((count + 1) * sizeof *sorted);
    bool ok = winners->slots && winners->pilots && starts && sorted;
    if (ok) {
        memset(winners->slots, 0xFF, slots * sizeof *winners->slots);
        for (size_t i = 0; i < count; i++) {
            size_t size = ++starts[hash(entries[i]) >> winners->bucket_shift];
            if (size > largest) largest = size;
        }
        for (size_t bucket = 0; bucket < buckets; bucket++) starts[bucket + 1] += starts[bucket];
        for (size_t i = 0; i < count; i++) sorted[--starts[hash(entries[i]) >> winners->bucket_shift]] = entries[i];
        *fits = largest <= MAX_BUCKET;
        for (size_t size = largest; size && *fits; size--) {
            for (size_t bucket = 0; bucket < buckets && *fits; bucket++) {
                if (starts[bucket + 1] - starts[bucket] == size) *fits = place(winners, sorted + starts[bucket], size);
            }
        }
    }
    free(starts);
    free(sorted);
    return ok;
}

/* Return whether `piece` can win, and set the answer for text that starts as it does. */
static bool find_answer(const Piece *piece, const Trie *trie, bool longest_wins, uint32_t *answer) {
    Node node = trie->root;
    bool wins = true;
    for (uint32_t i = 0; i < piece->length && i < SHORT; i++) {
        node = trie_child(trie, node, piece->chars[i]);
        if (!longest_wins && node.value != NO_VALUE && node.value - 1 < piece->id) wins = false;
    }
    bool goes_on = piece->length >= SHORT && node.children;
    *answer = goes_on ? ASK_THE_TRIE : (SHORT - piece->length) << ID_BITS | (piece->id + 1);
    return wins;
}

static int compare_entries(const void *one, const void *other) {
    uint64_t left = *(const uint64_t *)one, right = *(const uint64_t *)other;
    return (left > right) - (left < right);
}

/* Long pieces that start alike have the same entry. Keep one of each, and return how many are left. */
static size_t remove_repeats(uint64_t *entries, size_t count) {
    size_t kept = 0;
    qsort(entries, count, sizeof *entries, compare_entries);
    for (size_t i = 0; i < count; i++) {
        if (!kept || entries[i] != entries[kept - 1]) entries[kept++] = entries[i];
    }
    return kept;
}

bool winners_build(Winners *winners, const Piece *pieces, size_t count, const Trie *trie, bool longest_wins) {
    uint32_t *letters = winners->letters = calloc(CODE_POINTS + 1, sizeof *letters), codes = 0;
    uint64_t *entries = malloc((count + 1) * sizeof *entries);
    bool *seen = calloc(MAX_ID + 1, sizeof *seen);
    bool ok = letters && entries && seen, fits = true, has_long = false;
    for (const Piece *piece = pieces; ok && piece < pieces + count && (fits = piece->id <= MAX_ID); piece++) {
        if (piece->length == 1) letters[piece->chars[0]] |= (piece->id + 1) << CODE_BITS;
        for (size_t i = 0; i < piece->length && i < SHORT && !seen[piece->id] && codes < AVOID - 1; i++) {
            if (!(letters[piece->chars[i]] & CODE_MASK)) letters[piece->chars[i]] |= ++codes;
        }
        seen[piece->id] = true;
        has_long |= piece->length > SHORT;
    }
    size_t kept = 0;
    for (const Piece *piece = pieces; ok && fits && piece < pieces + count; piece++) {
        if (piece->length == 1) continue;
        uint64_t key = 0;
        for (size_t i = 0; i < piece->length && i < SHORT; i++) {
            uint32_t *letter = &letters[piece->chars[i]];
            if (!(*letter & CODE_MASK)) *letter |= AVOID;
            key |= (uint64_t)(*letter & CODE_MASK) << (FIRST - i * CODE_BITS);
        }
        uint32_t answer;
        if (!(key & ANY_AVOID) && find_answer(piece, trie, longest_wins, &answer)) entries[kept++] = key | answer;
    }
    if (ok && fits) ok = fill(winners, entries, has_long ? remove_repeats(entries, kept) : kept, &fits);
    if (!ok || !fits) winners_free(winners);
    free(entries);
    free(seen);
    return ok;
}

void winners_free(Winners *winners) {
    free(winners->letters);
    free(winners->slots);
    free(winners->pilots);
    *winners = (Winners){0};
}

void winners_avoid(Winners *winners, uint32_t c) {
    if (winners->letters) winners->letters[c] |= AVOID;
}

/* Each loop is short, so that the processor has many positions' loads under way at once. */
void winners_find(const Winners *winners, const uint32_t *chars, size_t count, Window *window) {
    uint32_t answers[WINDOW];
    const Winners table = *winners;
    uint64_t triples[WINDOW], triple = (uint64_t)table.letters[chars[count + 1]] << FIRST >> CODE_BITS;
    const uint64_t *twos[WINDOW], *threes[WINDOW];
    triple |= (uint64_t)table.letters[chars[count]] << FIRST;
    for (size_t at = count; at--;) {
        uint32_t letter = table.letters[chars[at]];
        triples[at] = triple = ((uint64_t)letter << FIRST | triple >> CODE_BITS) & KEY_MASK;
        answers[at] = (SHORT - 1) << ID_BITS | letter >> CODE_BITS;
    }
    for (size_t at = 0; at < count; at++) twos[at] = slot_of(&table, triples[at] & PAIR_MASK);
    for (size_t at = 0; at < count; at++) threes[at] = slot_of(&table, triples[at]);
    /* A slot XORed with its own key is an answer, and with any other is past every answer, so a minimum decides. */
    for (size_t at = 0; at < count; at++) {
        uint64_t two = *twos[at] ^ (triples[at] & PAIR_MASK), three = *threes[at] ^ triples[at];
        uint64_t best = two < three ? two : three;
        best = best < answers[at] ? best : answers[at];
        answers[at] = triples[at] & ANY_AVOID ? ASK_THE_TRIE : (uint32_t)best;
    }
    for (size_t at = 0; at < count; at++) {
        window->ids[at] = (answers[at] & ID_MASK) - 1;
        window->lengths[at] = answers[at] & ID_MASK ? SHORT - (answers[at] >> ID_BITS) : 0;
    }
    for (size_t past = 0; past < SHORT; past++) window->lengths[count + past] = 0;
}
