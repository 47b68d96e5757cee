/* The second stage: rewritten text to ids. PythonMatcher._split does the same in Python. */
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

/* One text being split. There is always room for one id per character left; only bytes need more. */
typedef struct {
    const Engine *engine;
    const Text *text;
    Options options;
    Vector *ids, *ends;
    size_t at; /* where the next token starts */
} Splitting;

static bool make_room(Splitting *splitting, size_t count) {
    return vector_reserve(splitting->ids, count) && (!splitting->ends || vector_reserve(splitting->ends, count));
}

/* Take tokens from the trie until one ends at or after `stop`. Each costs a walk of at most MAX_KEY steps. */
static Status take_from_trie(Splitting *splitting, size_t stop) {
    const uint32_t *chars = splitting->text->chars;
    Vector *ids = splitting->ids, *ends = splitting->ends;
    size_t at = splitting->at;
    while (at < stop) {
        Match match = choose(splitting->engine, chars + at, &splitting->options);
        size_t count = 1;
        if (match.length) {
            ids->items[ids->count] = match.id;
            at += match.length;
        } else {
            if (chars[at] >= 0xD800 && chars[at] <= 0xDFFF) return LONE_SURROGATE;
            if (!make_room(splitting, splitting->text->length - at + 3)) return NO_MEMORY;
            count = fall_back(splitting->engine, chars[at++], ids->items + ids->count);
        }
        ids->count += count;
        for (; ends && count; count--) ends->items[ends->count++] = (uint32_t)at;
    }
    splitting->at = at;
    return OK;
}

/* Take the machine's tokens from `token` on, and return the first of which it is unsure. */
static const State *take_sure_tokens(Splitting *splitting, const State *token) {
    Vector *ids = splitting->ids, *ends = splitting->ends;
    uint32_t *out = ids->items + ids->count;
    size_t at = splitting->at;
    for (; state_id(*token) != UNSURE; token++) {
        *out++ = state_id(*token);
        at += state_length(*token);
        if (ends) ends->items[ends->count++] = (uint32_t)at;
    }
    ids->count = (size_t)(out - ids->items);
    splitting->at = at;
    return token;
}

/* A lane's token is right if it starts where the last right one ended. The trie fills the gaps between those. */
static Status take_from_lane(Splitting *splitting, const Lane *lane) {
    size_t start = lane->start; /* of `token` */
    for (const State *token = lane->tokens; token < lane->tokens_end; start += state_length(*token++)) {
        Status status = take_from_trie(splitting, start);
        if (status != OK) return status;
        if (splitting->at == start) {
            token = take_sure_tokens(splitting, token);
            start = splitting->at;
        }
    }
    return OK;
}

Status engine_split(const Engine *engine, const Text *text, Options options, Vector *ids, Vector *ends) {
    Splitting splitting = {engine, text, options, ids, ends, 0};
    if (!make_room(&splitting, text->length)) return NO_MEMORY;
    if (options.dropout > 0) return take_from_trie(&splitting, text->length);

    Status status = OK;
    while (splitting.at < text->length && status == OK) {
        const size_t stop = text->length - splitting.at < STRETCH ? text->length : splitting.at + STRETCH;
        Run run;
        machine_run(&engine->machine, text->chars, splitting.at, stop, &run);
        for (size_t i = 0; i < run.lane_count && status == OK; i++) status = take_from_lane(&splitting, &run.lanes[i]);
        if (status == OK) status = take_from_trie(&splitting, stop);
    }
    return status;
}
