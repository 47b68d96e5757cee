/* The two stages of matching, free of Python so that they run without the GIL. tables.py explains the tables. */
#ifndef SWE_ENGINE_H
#define SWE_ENGINE_H

#include <stdlib.h>

#include "machine.h"
#include "trie.h"

#define MAX_KEY 64 /* characters in a piece, a tag or an emoji key */
#define MAX_RANGES 8
#define MAX_PASSES 3
#define MAX_TEXT 0x3FFFFFF0u /* characters, so that positions and token counts fit 32 bits */

/* An entry of Pass.chars: the low bits, XORed with a character, give its replacement. */
#define CHAR_BITS 0x1FFFFFu
#define IS_SURROGATE (1u << 21)
#define IS_CR (1u << 22)
#define MAY_COMPOSE (1u << 23)
#define IS_SELECTOR (1u << 24)
#define STARTS_KEY (1u << 25)
#define EXPANDS (1u << 26)

/* Values in the piece and tag tries are id + 1, with these flags. */
#define STARTS_TAG (1u << 31) /* in Engine.first */
#define IS_CONTROL (1u << 31) /* in Engine.tags */

typedef struct {
    uint32_t first, last, id;
} Range;

typedef struct {
    Range items[MAX_RANGES];
    size_t count;
} Ranges;

typedef struct {
    uint32_t length, replacement;
} Key;

typedef struct {
    uint32_t *items;
    size_t count, capacity;
} Vector;

/* One pass of the first stage: a tables.Rewrites. */
typedef struct {
    uint32_t *chars;   /* per code point */
    Trie expansions;   /* a character that becomes several -> its place in `expanded` + 1 */
    Vector expanded;   /* for each of those, how many characters it becomes, and then they */
    Trie compositions; /* -> composed character + 1 */
    Ranges selector_bases;
    Trie keys; /* -> rank + 1 */
    Key *key_list;
    uint32_t key_count;
    bool keys_in_order, composes_again, finds_controls;
} Pass;

typedef struct {
    Pass passes[MAX_PASSES];
    size_t pass_count;

    Node *first; /* per code point and END_OF_TEXT: the children of the root of `pieces`, with no hashing */
    Trie pieces, tags;
    Machine machine;
    bool longest_wins, tags_end_pieces;
    Ranges fallbacks;
    uint32_t byte_ids[255];
} Engine;

/* chars[length] is END_OF_TEXT. `starts` is NULL, or has length + 1 positions in the original. */
typedef struct {
    uint32_t *chars, *starts;
    size_t length;
    bool has_grown; /* and so has arrays of its own, which whoever made the text must free */
} Text;

/* tables.Options, and the state of one text's random stream. */
typedef struct {
    bool rewrite, controls;
    double dropout;
    uint64_t seed;
} Options;

typedef enum { OK, NO_MEMORY, LONE_SURROGATE, TOO_LONG } Status;

/* Rewrite `text`, in place unless it grows. This fills `starts`. `controls` is as in Options. */
Status engine_rewrite(const Engine *engine, Text *text, bool controls);

/* Append the ids of a rewritten text to `ids` and, unless it is NULL, each one's end in that text to `ends`. */
Status engine_split(const Engine *engine, const Text *text, Options options, Vector *ids, Vector *ends);

/* Where in the original a token ends, if it ends before the rewritten character `end`, which is not the first.
 * Characters that came from one character have the same start, and a token with any of them covers all of that one. */
static inline uint32_t original_end(const uint32_t *starts, size_t end) {
    while (starts[end] == starts[end - 1]) end++;
    return starts[end];
}

static inline bool vector_reserve(Vector *vector, size_t extra) {
    if (vector->items && extra <= vector->capacity - vector->count) return true;
    size_t capacity = vector->count + vector->count / 2 + extra + 16;
    uint32_t *items = capacity < SIZE_MAX / 8 ? realloc(vector->items, capacity * sizeof *items) : NULL;
    if (!items) return false;
    vector->items = items;
    vector->capacity = capacity;
    return true;
}

static inline bool vector_push(Vector *vector, uint32_t item) {
    if (!vector_reserve(vector, 1)) return false;
    vector->items[vector->count++] = item;
    return true;
}

static inline const Range *ranges_find(const Ranges *ranges, uint32_t c) {
    for (size_t i = 0; i < ranges->count; i++) {
        if (ranges->items[i].first <= c && c <= ranges->items[i].last) return &ranges->items[i];
    }
    return NULL;
}

#endif
