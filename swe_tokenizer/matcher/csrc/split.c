/* The second stage: rewritten text to ids. PythonMatcher._split is its twin. */
#include "engine.h"

#define E 2.718281828459045

typedef struct {
    uint32_t id, length;
} Match;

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

/* List the pieces that start at `chars`, from the shortest up, and return how many there are. */
static inline size_t find_matches(const Engine *engine, const uint32_t *chars, bool controls, Match *matches,
                                  Match *winner) {
    Node node = engine->first[chars[0]];
    node.value &= ~STARTS_TAG;
    size_t count = 0;
    for (uint32_t length = 1, tag;; length++) {
        if (node.value != NO_VALUE) {
            Match match = matches[count++] = (Match){node.value - 1, length};
            if (engine->longest_wins || match.id <= winner->id) *winner = match;
        }
        if (!node.children) return count;
        node = trie_child(&engine->pieces, node, chars[length]);
        if (engine->tags_end_pieces && engine->first[chars[length]].value & STARTS_TAG &&
            match_tag(&engine->tags, chars + length, controls, &tag))
            return count;
    }
}

/* Sort so that the smallest id comes last, and on a tie the longest piece. */
static inline void sort_by_falling_id(Match *matches, size_t count) {
    for (size_t i = 1; i < count; i++) {
        Match moved = matches[i];
        size_t to = i;
        for (; to && matches[to - 1].id < moved.id; to--) matches[to] = matches[to - 1];
        matches[to] = moved;
    }
}

/* Draw one of `count` places, each e times as likely as the next. */
static size_t draw_place(size_t count, uint64_t *stream) {
    if (count == 1) return 0;
    double bounds[MAX_KEY], weight = bounds[0] = 1;
    for (size_t place = 1; place < count; place++) {
        weight /= E;
        bounds[place] = bounds[place - 1] + weight;
    }
    double drawn = draw(stream);
    size_t place = 0;
    while (drawn >= bounds[place] / bounds[count - 1]) place++;
    return place;
}

/* Return the tag or piece to take at `chars`, or a length of 0 if none starts here. */
static inline Match choose(const Engine *engine, const uint32_t *chars, Options *options) {
    Match matches[MAX_KEY + 1], winner = {UINT32_MAX, 0};
    if (engine->first[chars[0]].value & STARTS_TAG) {
        winner.length = (uint32_t)match_tag(&engine->tags, chars, options->controls, &winner.id);
        if (winner.length) return winner;
    }
    size_t count = find_matches(engine, chars, options->controls, matches, &winner);
    if (!count) return winner;
    size_t others = count - 1;
    if (options->dropout <= 0 || !others || draw(&options->seed) >= options->dropout) return winner;
    if (!engine->longest_wins) sort_by_falling_id(matches, count);
    return matches[others - 1 - draw_place(others, &options->seed)];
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

/* Go from winner to winner in a window that begins at `start`. Return where in it the table has no answer. */
static inline size_t take_winners(const Window *window, size_t start, size_t at, Vector *ids, Vector *ends) {
    uint32_t *out = ids->items + ids->count;
    if (ends) {
        for (; window->lengths[at]; at += window->lengths[at]) {
            *out++ = window->ids[at];
            ends->items[ends->count++] = (uint32_t)(start + at + window->lengths[at]);
        }
    } else {
        for (; window->lengths[at]; at += window->lengths[at]) *out++ = window->ids[at];
    }
    ids->count = (size_t)(out - ids->items);
    return at;
}

/* Each turn consumes at least one character, for walks of at most MAX_KEY steps. So time is linear in the text.
 * There is always room for one id per character left; only bytes need more, and they make room first. */
Status engine_split(const Engine *engine, const Text *text, Options options, Vector *ids, Vector *ends) {
    const uint32_t *chars = text->chars;
    const size_t size = text->length;
    if (!vector_reserve(ids, size) || (ends && !vector_reserve(ends, size))) return NO_MEMORY;

    const bool has_table = engine->winners.letters && options.dropout <= 0;
    Window window;
    size_t start = 0, stop = 0; /* the positions that the window covers */

    for (size_t at = 0; at < size;) {
        if (has_table && at + 1 < size) { /* the last character has no two after it */
            if (at >= stop) {
                start = at;
                stop = size - 1 - at < WINDOW ? size - 1 : at + WINDOW;
                winners_find(&engine->winners, chars + start, stop - start, &window);
            }
            at = start + take_winners(&window, start, at - start, ids, ends);
            if (at >= stop) continue;
        }
        Match match = choose(engine, chars + at, &options);
        size_t count = 1;
        if (match.length) {
            ids->items[ids->count] = match.id;
            at += match.length;
        } else {
            if (chars[at] >= 0xD800 && chars[at] <= 0xDFFF) return LONE_SURROGATE;
            size_t room = size - at + 3;
            if (!vector_reserve(ids, room) || (ends && !vector_reserve(ends, room))) return NO_MEMORY;
            count = fall_back(engine, chars[at++], ids->items + ids->count);
        }
        ids->count += count;
        for (; ends && count; count--) ends->items[ends->count++] = (uint32_t)at;
    }
    return OK;
}
