/* Building the table of winners. */
#include "winners.h"

#include <stdlib.h>
#include <string.h>

#define MAX_ID ((UINT32_MAX >> CODE_BITS) - 1)
#define MAX_BUCKET 32
#define EMPTY UINT32_MAX /* its codes have AVOID set, so it is never taken for an answer */

static uint32_t bucket_for(const Winners *winners, Entry entry) {
    return bucket_of(winners, entry.length_and_pair & PAIR_MASK, entry.id_and_third & CODE_MASK);
}

static Entry *slot_for(const Winners *winners, Entry entry, uint32_t pilot) {
    return winners->slots + slot_of(winners, entry.length_and_pair & PAIR_MASK, entry.id_and_third & CODE_MASK, pilot);
}

/* Find a pilot that sends the `count` entries of one bucket to empty slots, and put them there. */
static bool place(Winners *winners, const Entry *entries, size_t count) {
    for (uint32_t pilot = 0; pilot <= UINT16_MAX; pilot++) {
        size_t placed = 0;
        for (; placed < count; placed++) {
            Entry *slot = slot_for(winners, entries[placed], pilot);
            if (slot->length_and_pair != EMPTY) break;
            *slot = entries[placed];
        }
        if (placed == count) {
            winners->pilots[bucket_for(winners, entries[0])] = (uint16_t)pilot;
            return true;
        }
        while (placed) slot_for(winners, entries[--placed], pilot)->length_and_pair = EMPTY;
    }
    return false;
}

/* Place the buckets from the largest down, while there is most room. `fits` says whether all found a pilot. */
static bool fill(Winners *winners, const Entry *entries, size_t count, bool *fits) {
    uint32_t bits = 2;
    while (((size_t)7 << bits) < 8 * count) bits++;
    size_t slots = (size_t)1 << bits, buckets = slots / 2, largest = 0;
    winners->slot_shift = 32 - bits;
    winners->bucket_shift = 33 - bits;
    winners->slots = malloc(slots * sizeof *winners->slots);
    winners->pilots = calloc(buckets, sizeof *winners->pilots);
    size_t *starts = calloc(buckets + 1, sizeof *starts);
    Entry *sorted = malloc((count + 1) * sizeof *sorted);
    bool ok = winners->slots && winners->pilots && starts && sorted;
    if (ok) {
        memset(winners->slots, 0xFF, slots * sizeof *winners->slots);
        for (size_t i = 0; i < count; i++) {
            size_t size = ++starts[bucket_for(winners, entries[i])];
            if (size > largest) largest = size;
        }
        for (size_t bucket = 0; bucket < buckets; bucket++) starts[bucket + 1] += starts[bucket];
        for (size_t i = 0; i < count; i++) sorted[--starts[bucket_for(winners, entries[i])]] = entries[i];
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

/* Give each single character its id, and number the characters of each id's first spelling. */
static void number_letters(uint32_t *letters, const Piece *pieces, size_t count, bool *seen) {
    uint32_t codes = 0;
    for (const Piece *piece = pieces; piece < pieces + count; piece++) {
        if (piece->length == 1) letters[piece->chars[0]] |= (piece->id + 1) << CODE_BITS;
        for (size_t i = 0; i < piece->length && i < SHORT && !seen[piece->id] && codes < AVOID - 1; i++) {
            if (!(letters[piece->chars[i]] & CODE_MASK)) letters[piece->chars[i]] |= ++codes;
        }
        seen[piece->id] = true;
    }
}

/* Make the entry of a piece of several characters. Returns false if it has a rare one, or can never win. */
static bool make_entry(uint32_t *letters, const Piece *piece, const Trie *trie, bool longest_wins, Entry *entry) {
    uint32_t codes[SHORT] = {0};
    const size_t length = piece->length < SHORT ? piece->length : SHORT;
    for (size_t i = 0; i < length; i++) {
        uint32_t *letter = &letters[piece->chars[i]];
        if (!(*letter & CODE_MASK)) *letter |= AVOID;
        codes[i] = *letter & CODE_MASK;
    }
    if ((codes[0] | codes[1] | codes[2]) & AVOID) return false;
    Node node = trie->root;
    for (size_t i = 0; i < length; i++) {
        node = trie_child(trie, node, piece->chars[i]);
        if (!longest_wins && node.value != NO_VALUE && node.value - 1 < piece->id) return false;
    }
    *entry = (Entry){codes[0] << CODE_BITS | codes[1], codes[2]};
    if (length < SHORT || !node.children) {
        entry->length_and_pair |= piece->length << PAIR_BITS;
        entry->id_and_third |= piece->id << CODE_BITS;
    }
    return true;
}

static int compare_entries(const void *one, const void *other) { return memcmp(one, other, sizeof(Entry)); }

/* Long pieces that start alike have the same entry. Keep one of each, and return how many are left. */
static size_t remove_repeats(Entry *entries, size_t count) {
    size_t kept = 0;
    qsort(entries, count, sizeof *entries, compare_entries);
    for (size_t i = 0; i < count; i++) {
        if (!kept || compare_entries(&entries[i], &entries[kept - 1])) entries[kept++] = entries[i];
    }
    return kept;
}

bool winners_build(Winners *winners, const Piece *pieces, size_t count, const Trie *trie, bool longest_wins) {
    bool has_long = false, fits = true;
    for (size_t i = 0; i < count; i++) {
        if (pieces[i].id > MAX_ID) return true;
        if (pieces[i].length > SHORT) has_long = true;
    }
    winners->letters = calloc(CODE_POINTS + 1, sizeof *winners->letters);
    Entry *entries = malloc((count + 1) * sizeof *entries);
    bool *seen = calloc(MAX_ID + 1, sizeof *seen);
    bool ok = winners->letters && entries && seen;
    if (ok) {
        size_t kept = 0;
        number_letters(winners->letters, pieces, count, seen);
        for (const Piece *piece = pieces; piece < pieces + count; piece++) {
            if (piece->length > 1 && make_entry(winners->letters, piece, trie, longest_wins, &entries[kept])) kept++;
        }
        ok = fill(winners, entries, has_long ? remove_repeats(entries, kept) : kept, &fits);
    }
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
