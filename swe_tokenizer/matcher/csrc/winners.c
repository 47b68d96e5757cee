#include "winners.h"

#include <stdlib.h>
#include <string.h>

/* The common characters are numbered from 1; the rest have code 0, which is in no key, or AVOID. */
#define CODE_BITS 15
#define CODE_MASK ((1u << CODE_BITS) - 1)
#define AVOID (1u << (CODE_BITS - 1))
#define MAX_ID ((NO_WINNER >> 2) - 1)
#define MAX_BUCKET 32
#define EMPTY UINT64_MAX

/* A key has its first character in the top bits. That of a pair ends with code 0. */
#define FIRST (64 - CODE_BITS)
#define SECOND (FIRST - CODE_BITS)
#define KEY_MASK (~(uint64_t)RANK_MASK)
#define PAIR_MASK (UINT64_MAX << SECOND)
#define ANY_AVOID ((uint64_t)AVOID << FIRST | (uint64_t)AVOID << SECOND | (uint64_t)AVOID << RANK_BITS)

static inline uint64_t hash(uint64_t key) { return (key >> RANK_BITS) * 0x9E3779B97F4A7C15u; }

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

bool winners_build(Winners *winners, const Piece *pieces, size_t count) {
    uint32_t *letters = winners->letters = calloc(CODE_POINTS + 1, sizeof *letters), codes = 0;
    uint64_t *entries = malloc((count + 1) * sizeof *entries);
    bool *seen = calloc(MAX_ID + 1, sizeof *seen);
    bool ok = letters && entries && seen, fits = true;
    for (const Piece *piece = pieces; ok && piece < pieces + count && (fits = piece->id <= MAX_ID); piece++) {
        if (piece->length == 1) letters[piece->chars[0]] |= (piece->id + 1) << CODE_BITS;
        for (size_t i = 0; i < piece->length && !seen[piece->id] && codes < AVOID - 1; i++) {
            if (!(letters[piece->chars[i]] & CODE_MASK)) letters[piece->chars[i]] |= ++codes;
        }
        seen[piece->id] = true;
    }
    size_t kept = 0;
    for (const Piece *piece = pieces; ok && fits && piece < pieces + count; piece++) {
        if (piece->length == 1) continue;
        uint64_t entry = piece->id << 2 | (3 - piece->length);
        for (size_t i = 0; i < piece->length; i++) {
            uint32_t *letter = &letters[piece->chars[i]];
            if (!(*letter & CODE_MASK)) *letter |= AVOID;
            entry |= (uint64_t)(*letter & CODE_MASK) << (FIRST - i * CODE_BITS);
        }
        if (!(entry & ANY_AVOID)) entries[kept++] = entry;
    }
    if (ok && fits) ok = fill(winners, entries, kept, &fits);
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
void winners_find(const Winners *winners, const uint32_t *chars, size_t count, uint32_t *ranks) {
    const Winners table = *winners;
    uint64_t triples[WINDOW], triple = (uint64_t)table.letters[chars[count + 1]] << FIRST >> CODE_BITS;
    const uint64_t *twos[WINDOW], *threes[WINDOW];
    triple |= (uint64_t)table.letters[chars[count]] << FIRST;
    for (size_t at = count; at--;) {
        uint32_t letter = table.letters[chars[at]];
        triples[at] = triple = ((uint64_t)letter << FIRST | triple >> CODE_BITS) & KEY_MASK;
        ranks[at] = (4 * (letter >> CODE_BITS) - 2) & RANK_MASK;
    }
    for (size_t at = 0; at < count; at++) twos[at] = slot_of(&table, triples[at] & PAIR_MASK);
    for (size_t at = 0; at < count; at++) threes[at] = slot_of(&table, triples[at]);
    /* A slot XORed with its own key is a rank, and with any other is past NO_WINNER, so a minimum decides. */
    for (size_t at = 0; at < count; at++) {
        uint64_t two = *twos[at] ^ (triples[at] & PAIR_MASK), three = *threes[at] ^ triples[at];
        uint64_t best = two < three ? two : three;
        best = best < ranks[at] ? best : ranks[at];
        ranks[at] = triples[at] & ANY_AVOID ? NO_WINNER : (uint32_t)best;
    }
}
