/* The first stage: map characters, then replace emoji. rewriting.py does the same in Python. */
#include <string.h>

#include "engine.h"

#define TAKEN (1u << 31) /* on the replacement of a key, until the text is closed up */
#define HOLE UINT32_MAX  /* on the rest of that key */

/* Map up to `most` characters, four at a time, for as long as none has a flag. Return how many were mapped. */
static inline size_t map_plain(const uint32_t *table, const uint32_t *from, uint32_t *to, size_t most) {
    size_t done = 0;
    for (; done + 4 <= most; done += 4) {
        uint32_t mapped[4], flags = 0;
        for (size_t i = 0; i < 4; i++) flags |= mapped[i] = from[done + i] ^ table[from[done + i]];
        if (flags > CHAR_BITS) break;
        memcpy(to + done, mapped, sizeof mapped);
    }
    return done;
}

/* One table lookup per character; anything rarer than a plain replacement is behind one flag test.
 * Sets a bit of `candidates` for each position where a key could start. */
static Status map_characters(const Engine *engine, Text *text, uint64_t *candidates) {
    const uint32_t *table = engine->chars;
    uint32_t *chars = text->chars, *starts = text->starts;
    size_t length = text->length, out = 0, settled = 0; /* nothing before `settled` composes again */
    for (size_t at = 0; at < length; at++) {
        if (!starts) {
            size_t plain = map_plain(table, chars + at, chars + out, length - 1 - at);
            at += plain;
            out += plain;
        }
        uint32_t entry = table[chars[at]], c = chars[at] ^ (entry & CHAR_BITS);
        if (starts) starts[out] = (uint32_t)at;
        if (entry > CHAR_BITS) {
            if (entry & IS_SURROGATE) return LONE_SURROGATE;
            if (entry & IS_CR && chars[at + 1] == '\n') at++;
            if (entry & IS_SELECTOR && out && ranges_find(&engine->selector_bases, chars[out - 1])) continue;
            if (entry & MAY_COMPOSE && out > settled) {
                const Trie *pairs = &engine->compositions;
                uint32_t composed = trie_child(pairs, trie_child(pairs, pairs->root, chars[out - 1]), c).value;
                if (composed != NO_VALUE) {
                    settled = out--;
                    c = composed - 1;
                    entry = table[c];
                    candidates[out / 64] &= ~((uint64_t)1 << out % 64);
                }
            }
            if (entry & STARTS_KEY) candidates[out / 64] |= (uint64_t)1 << out % 64;
        }
        chars[out++] = c;
    }
    if (starts) starts[out] = (uint32_t)length;
    chars[out] = END_OF_TEXT;
    text->length = out;
    return OK;
}

/* Replace a key at `chars`, unless part of it has been taken. */
static void take(uint32_t *chars, Key key) {
    for (uint32_t i = 0; i < key.length; i++) {
        if (chars[i] & TAKEN) return;
    }
    chars[0] = key.replacement | TAKEN;
    for (uint32_t i = 1; i < key.length; i++) chars[i] = HOLE;
}

/* Take the (position, rank) pairs in `found` by rank, and by position within a rank. Both sorts are stable. */
static Status take_in_order(const Engine *engine, uint32_t *chars, Vector *found) {
    uint32_t *pairs = found->items;
    size_t count = found->count / 2;
    found->count = 0;
    if (count <= 32) {
        for (size_t i = 1; i < count; i++) {
            uint32_t position = pairs[2 * i], rank = pairs[2 * i + 1];
            size_t to = i;
            for (; to && pairs[2 * to - 1] > rank; to--) memcpy(pairs + 2 * to, pairs + 2 * to - 2, 2 * sizeof *pairs);
            pairs[2 * to] = position;
            pairs[2 * to + 1] = rank;
        }
        for (size_t i = 0; i < count; i++) take(chars + pairs[2 * i], engine->key_list[pairs[2 * i + 1]]);
        return OK;
    }
    size_t *next = calloc((size_t)engine->key_count + 1, sizeof *next);
    uint32_t *positions = malloc(count * sizeof *positions);
    Status status = next && positions ? OK : NO_MEMORY;
    if (status == OK) {
        for (size_t i = 0; i < count; i++) next[pairs[2 * i + 1] + 1]++;
        for (uint32_t rank = 1; rank < engine->key_count; rank++) next[rank] += next[rank - 1];
        for (size_t i = 0; i < count; i++) positions[next[pairs[2 * i + 1]]++] = pairs[2 * i];
        size_t i = 0;
        for (uint32_t rank = 0; rank < engine->key_count; rank++) {
            for (; i < next[rank]; i++) take(chars + positions[i], engine->key_list[rank]);
        }
    }
    free(next);
    free(positions);
    return status;
}

static void close_up(Text *text, size_t from) {
    size_t out = from;
    for (size_t at = from; at <= text->length; at++) {
        if (text->chars[at] == HOLE) continue;
        if (text->starts) text->starts[out] = text->starts[at];
        text->chars[out++] = text->chars[at] & ~TAKEN;
    }
    text->length = out - 1;
}

/* The first set bit from `at` on, or at least `length`. */
static size_t next_set(const uint64_t *bits, size_t at, size_t length) {
    for (; at < length; at = at / 64 * 64 + 64) {
        uint64_t rest = bits[at / 64] >> at % 64;
        if (rest) return at + lowest_bit(rest);
    }
    return at;
}

/* Running every key over the whole text in turn equals this: find all occurrences, and within each cluster of
 * overlapping ones take them by rank. A walk is at most MAX_KEY steps and the sort counts, so time is linear. */
static Status replace_keys(const Engine *engine, Text *text, const uint64_t *candidates) {
    uint32_t *chars = text->chars;
    Vector found = {NULL, 0, 0};
    size_t first = SIZE_MAX, reach = 0; /* where the first occurrence starts, and where the latest cluster ends */
    Status status = OK;
    const size_t length = text->length;
    for (size_t at = next_set(candidates, 0, length); at < length && status == OK; at = next_set(candidates, at + 1, length)) {
        uint32_t start = (uint32_t)at, longest = NO_VALUE;
        if (start < reach && !engine->keys_in_order) continue;
        if (start >= reach && found.count) status = take_in_order(engine, chars, &found);
        Node node = engine->keys.root;
        for (size_t end = start; node.children;) {
            node = trie_child(&engine->keys, node, chars[end++]);
            if (node.value == NO_VALUE) continue;
            longest = node.value;
            if (end > reach) reach = end;
            if (engine->keys_in_order && !(vector_push(&found, start) && vector_push(&found, node.value - 1)))
                status = NO_MEMORY;
        }
        if (longest == NO_VALUE) continue;
        if (start < first) first = start;
        if (!engine->keys_in_order) take(chars + start, engine->key_list[longest - 1]);
    }
    if (status == OK && found.count) status = take_in_order(engine, chars, &found);
    free(found.items);
    if (first != SIZE_MAX) close_up(text, first);
    return status;
}

Status engine_rewrite(const Engine *engine, Text *text) {
    uint64_t *candidates = calloc(text->length / 64 + 1, sizeof *candidates); /* a list could be as large as the text */
    Status status = candidates ? map_characters(engine, text, candidates) : NO_MEMORY;
    if (status == OK) status = replace_keys(engine, text, candidates);
    free(candidates);
    return status;
}
