/* The second stage: rewritten text to ids. PythonMatcher._split is its twin. */
#include "engine.h"

#define ABSENT UINT32_MAX                /* NO_VALUE - 1, so it loses to every id */
#define FIRST_OF_TWO 0.7310585786300049 /* e / (e + 1) */

/* SplitMix64, as a double from 0 up to 1. */
static double draw(uint64_t *state) {
    uint64_t bits = *state += 0x9E3779B97F4A7C15u;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9u;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBu;
    return (double)((bits ^ bits >> 31) >> 11) / 9007199254740992.0;
}

/* Return the length of the longest tag at `chars` and set `id`, or return 0. */
static size_t match_tag(const Trie *tags, const uint32_t *chars, bool controls, uint32_t *id) {
    size_t longest = 0, length = 0;
    for (Node node = tags->root; node.children;) {
        node = trie_child(tags, node, chars[length++]);
        if (node.value == NO_VALUE || (node.value & IS_CONTROL && !controls)) continue;
        *id = (node.value & ~IS_CONTROL) - 1;
        longest = length;
    }
    return longest;
}

/* Return the length to take, given the id of each length and the length that won. */
static size_t drop(const uint32_t by_length[4], size_t winner, Options *options) {
    size_t others[3], count = 0;
    for (size_t length = 3; length; length--) {
        if (length != winner && by_length[length] != ABSENT) others[count++] = length;
    }
    if (!count || draw(&options->seed) >= options->dropout) return winner;
    if (count == 1) return others[0];
    size_t smaller = by_length[others[1]] < by_length[others[0]];
    return others[draw(&options->seed) < FIRST_OF_TWO ? smaller : 1 - smaller];
}

/* Write the ids of a character with no piece, and return how many there are. */
static size_t fall_back(const Engine *engine, uint32_t c, uint32_t *out) {
    static const uint32_t lead_bits[5] = {0, 0x00, 0xC0, 0xE0, 0xF0};
    const Range *range = ranges_find(&engine->fallbacks, c);
    if (range) {
        *out = range->id;
        return 1;
    }
    size_t size = c < 0x80 ? 1 : c < 0x800 ? 2 : c < 0x10000 ? 3 : 4;
    for (size_t i = size - 1; i; i--, c >>= 6) out[i] = engine->byte_ids[0x80 | (c & 0x3F)];
    out[0] = engine->byte_ids[lead_bits[size] | c];
    return size;
}

/* Each turn consumes at least one character for one direct lookup and at most two probes of small tables, or, at
 * a character that starts a tag, a walk of at most MAX_KEY steps. So time is linear in the text.
 * There is always room for one id per character left; only bytes need more, and they make room first. */
Status engine_split(const Engine *engine, const Text *text, Options options, Vector *ids, Vector *ends) {
    const uint32_t *chars = text->chars;
    const Trie pieces = engine->pieces;
    const Node *first = engine->first;
    const size_t size = text->length;
    const bool longest_wins = engine->longest_wins, dropping = options.dropout > 0;
    if (!vector_reserve(ids, size)) return NO_MEMORY;
    uint32_t *out = ids->items + ids->count;

    const bool quick = engine->winners.letters && !dropping && !ends;
    uint32_t ranks[WINDOW + 3];
    size_t start = 0, stop = 0; /* the positions that `ranks` covers */

    for (size_t at = 0; at < size;) {
        if (quick && at + 1 < size) { /* the last character has no two after it */
            if (at >= stop) {
                start = at;
                stop = size - 1 - at < WINDOW ? size - 1 : at + WINDOW;
                winners_find(&engine->winners, chars + start, stop - start, ranks);
                for (size_t i = 0; i < 3; i++) ranks[stop - start + i] = NO_WINNER;
            }
            const uint32_t *rank = ranks + (at - start);
            for (; *rank != NO_WINNER; rank += ~*rank & 3) *out++ = *rank >> 2;
            at = start + (size_t)(rank - ranks);
            if (at >= stop) continue;
        }
        Node node = first[chars[at]];
        size_t length = 0, count = 1;
        if (node.value & STARTS_TAG) {
            length = match_tag(&engine->tags, chars + at, options.controls, out);
            node.value &= ~STARTS_TAG;
        }
        if (!length) {
            uint32_t one = node.value - 1, two, three = ABSENT, best = one;
            node = trie_child(&pieces, node, chars[at + 1]);
            two = node.value - 1;
            length = 1;
            if (two != ABSENT && (two <= best || longest_wins)) best = two, length = 2;
            if (node.children) {
                three = trie_child(&pieces, node, chars[at + 2]).value - 1;
                if (three != ABSENT && (three <= best || longest_wins)) best = three, length = 3;
            }
            *out = best;
            if (best == ABSENT) {
                ids->count = (size_t)(out - ids->items);
                if (!vector_reserve(ids, size - at + 3)) return NO_MEMORY;
                out = ids->items + ids->count;
                count = fall_back(engine, chars[at], out);
            } else if (dropping) {
                const uint32_t by_length[4] = {ABSENT, one, two, three};
                length = drop(by_length, length, &options);
                *out = by_length[length];
            }
        }
        at += length;
        out += count;
        for (; ends && count; count--) {
            if (!vector_push(ends, (uint32_t)at)) return NO_MEMORY;
        }
    }
    ids->count = (size_t)(out - ids->items);
    return OK;
}
