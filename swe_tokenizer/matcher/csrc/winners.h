/* A quick way to the winning piece, where it is short and its characters are common.
 *
 * Walking the trie, each token waits for the one before it, for memory, and for a branch that cannot be predicted.
 * Here every position is looked up, with no branch, in a perfect hash table that fits the processor's cache. A third
 * of the answers are never used, and it is still twice as quick. The table is small because it leaves out the
 * spellings with a rare variant. Near such a character, and where a longer piece could start, it gives no answer, and
 * the caller walks the trie. winners.c builds the table, and window.c reads it. */
#ifndef SWE_WINNERS_H
#define SWE_WINNERS_H

#include "trie.h"

#define WINDOW 256 /* the most positions to look up at once */
#define SHORT 3    /* characters in the longest piece that the table holds */

/* The common characters are numbered from 1. The rest have the code 0, which is in no key, or AVOID. */
#define CODE_BITS 15
#define CODE_MASK ((1u << CODE_BITS) - 1)
#define AVOID (1u << (CODE_BITS - 1))
#define PAIR_BITS (2 * CODE_BITS)
#define PAIR_MASK ((1u << PAIR_BITS) - 1)

typedef struct {
    const uint32_t *chars;
    uint32_t length, id;
} Piece;

/* The key of an entry is the codes of its first two characters, and that of its third or 0. */
typedef struct {
    uint32_t length_and_pair; /* length << PAIR_BITS | both codes; the length is 0 where a longer piece could start */
    uint32_t id_and_third;    /* id << CODE_BITS | that code */
} Entry;

typedef struct {
    uint32_t *letters; /* per code point: (its own id + 1) << CODE_BITS | its code; NULL where there is no table */
    Entry *slots;
    uint16_t *pilots; /* per bucket of keys: what sends them all to free slots */
    uint32_t slot_shift, bucket_shift;
} Winners;

/* The winner at each position. The length is 0 where there is no answer, and past the last position. */
typedef struct {
    uint32_t ids[WINDOW], lengths[WINDOW + SHORT];
} Window;

static inline uint32_t bucket_of(const Winners *winners, uint32_t pair, uint32_t third) {
    return (pair * 0x9E3779B1u + third * 0x85EBCA6Bu) >> winners->bucket_shift;
}

static inline uint32_t slot_of(const Winners *winners, uint32_t pair, uint32_t third, uint32_t pilot) {
    return ((pair * 0xC2B2AE35u + third * 0x27D4EB2Fu) ^ pilot) * 0x7FEB352Du >> winners->slot_shift;
}

/* The first piece of an id is taken to be its common spelling. Returns false only when memory runs out: a vocabulary
 * that does not fit gets no table. A zeroed Winners is safe to free. */
bool winners_build(Winners *winners, const Piece *pieces, size_t count, const Trie *trie, bool longest_wins);
void winners_free(Winners *winners);

/* Give no answer at and just before character `c`. */
void winners_avoid(Winners *winners, uint32_t c);

/* Find the winner at each of `count` positions, at most WINDOW. Reads two characters past them. */
void winners_find(const Winners *winners, const uint32_t *chars, size_t count, Window *window);

#endif
