/* A quick way to the winning piece, where it is short and its characters are common.
 *
 * Walking the trie, each token waits for the one before it, for memory, and for a branch that cannot be predicted.
 * Here every position is looked up, with no branch, in a perfect hash table that fits the processor's cache. A third
 * of the answers are never used, and it is still about twice as quick. The table is small because it leaves out the
 * spellings with a rare variant; near such a character, and where a longer piece could start, it gives no answer, and
 * the caller walks the trie. */
#ifndef SWE_WINNERS_H
#define SWE_WINNERS_H

#include "trie.h"

#define WINDOW 128 /* the most positions to look up at once */
#define SHORT 3    /* characters in the longest piece that the table holds */

typedef struct {
    uint32_t chars[SHORT], length, id; /* of a longer piece, only the first characters */
} Piece;

/* The winner at each position. The length is 0 where there is no answer, and past the last position. */
typedef struct {
    uint32_t ids[WINDOW], lengths[WINDOW + SHORT];
} Window;

typedef struct {
    uint32_t *letters; /* per code point: its answer << 15 | its code; NULL where there is no table */
    uint64_t *slots;   /* the codes of two or three characters, then their answer */
    uint16_t *pilots;  /* per bucket of keys: what sends them all to free slots */
    uint32_t slot_shift, bucket_shift;
} Winners;

/* The first piece of an id is taken to be its common spelling. Returns false only when memory runs out: a vocabulary
 * that does not fit gets no table. A zeroed Winners is safe to free. */
bool winners_build(Winners *winners, const Piece *pieces, size_t count, const Trie *trie, bool longest_wins);
void winners_free(Winners *winners);

/* Give no answer at and just before character `c`. */
void winners_avoid(Winners *winners, uint32_t c);

/* Find the winner at each of `count` positions, at most WINDOW. Reads two characters past them. */
void winners_find(const Winners *winners, const uint32_t *chars, size_t count, Window *window);

#endif
