/* A quick way to the piece of smallest id, for the common characters.
 *
 * Walking the trie, each token waits for the one before it, for memory, and for a branch that cannot be predicted.
 * Here every position is looked up, with no branch, in a perfect hash table that fits the processor's cache. A third
 * of the answers are never used, and it is still about twice as quick. The table is small because it leaves out the
 * spellings with a rare variant; near such a character the answer is NO_WINNER, and the caller walks the trie. */
#ifndef SWE_WINNERS_H
#define SWE_WINNERS_H

#include "trie.h"

#define WINDOW 128   /* the most positions to look up at once */
#define RANK_BITS 19 /* a rank is id << 2 | 3 - length, so the smallest is the winner */
#define RANK_MASK ((1u << RANK_BITS) - 1)
#define NO_WINNER (RANK_MASK - 1) /* the rank of a single character with no id */

typedef struct {
    uint32_t chars[3], length, id;
} Piece;

typedef struct {
    uint32_t *letters; /* per code point: (id + 1) << 15 | code; NULL where there is no table */
    uint64_t *slots;   /* three codes << RANK_BITS | rank */
    uint16_t *pilots;  /* per bucket of keys: what sends them all to free slots */
    uint32_t slot_shift, bucket_shift;
} Winners;

/* The first piece of an id is taken to be its common spelling. Returns false only when memory runs out: a vocabulary
 * that does not fit gets no table. A zeroed Winners is safe to free. */
bool winners_build(Winners *winners, const Piece *pieces, size_t count);
void winners_free(Winners *winners);

/* Give NO_WINNER at and just before character `c`. */
void winners_avoid(Winners *winners, uint32_t c);

/* Write the winner's rank at each of `count` positions, at most WINDOW. Reads two characters past them. */
void winners_find(const Winners *winners, const uint32_t *chars, size_t count, uint32_t *ranks);

#endif
