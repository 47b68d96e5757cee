/* The first stage. Each pass maps characters and then replaces keys. rewriting.py does the same in Python. */
#include <string.h>

#include "engine.h"

#define TAKEN (1u << 31) /* on the replacement of a key, until the text is closed up */
#define HOLE UINT32_MAX  /* on the rest of that key */

static const uint32_t *expansion_of(const Pass *pass, uint32_t c) {
    return pass->expanded.items + trie_child(&pass->expansions, pass->expansions.root, c).value - 1;
}

/* List the positions of the characters that become several, and add to `length` what they add. */
static Status find_expansions(const Pass *pass, const Text *text, Vector *found, size_t *length) {
    const uint32_t *table = pass->chars, *chars = text->chars;
    for (size_t at = 0; at < text->length; at++) {
        while (at + 4 < text->length &&
               !((table[chars[at]] | table[chars[at + 1]] | table[chars[at + 2]] | table[chars[at + 3]]) & EXPANDS))
            at += 4;
        if (!(table[chars[at]] & EXPANDS)) continue;
        if (!vector_push(found, (uint32_t)at)) return NO_MEMORY;
        *length += *expansion_of(pass, chars[at]) - 1;
        if (*length >= MAX_TEXT) return TOO_LONG;
    }
    return OK;
}

static void append(Text *to, const Text *from, size_t start, size_t end) {
    memcpy(to->chars + to->length, from->chars + start, (end - start) * sizeof *to->chars);
    if (to->starts) memcpy(to->starts + to->length, from->starts + start, (end - start) * sizeof *to->starts);
    to->length += end - start;
}

static void write_expansions(const Pass *pass, const Text *text, const Vector *found, Text *grown) {
    size_t done = 0;
    for (size_t i = 0; i < found->count; i++) {
        const size_t at = found->items[i];
        const uint32_t *expansion = expansion_of(pass, text->chars[at]);
        append(grown, text, done, at);
        for (size_t n = 1; n <= expansion[0]; n++) {
            if (grown->starts) grown->starts[grown->length] = text->starts[at];
            grown->chars[grown->length++] = expansion[n];
        }
        done = at + 1;
    }
    append(grown, text, done, text->length + 1);
    grown->length--; /* END_OF_TEXT does not count */
}

/* Replace the characters that become several. If there are any, the text moves to larger arrays. */
static Status expand(const Pass *pass, Text *text) {
    Vector found = {NULL, 0, 0};
    size_t length = text->length;
    Status status = find_expansions(pass, text, &found, &length);
    if (status == OK && found.count) {
        const size_t size = (length + 1) * sizeof(uint32_t);
        Text grown = {malloc(size), text->starts ? malloc(size) : NULL, 0, true};
        Text unused = grown;
        if (!grown.chars || (text->starts && !grown.starts)) {
            status = NO_MEMORY;
        } else {
            write_expansions(pass, text, &found, &grown);
            unused = *text;
            *text = grown;
        }
        if (unused.has_grown) {
            free(unused.chars);
            free(unused.starts);
        }
    }
    free(found.items);
    return status;
}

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
 * Sets a bit of `candidates` for each position where a key could start.
 * After the first pass, a lone surrogate is a marker. */
static Status map_characters(const Pass *pass, Text *text, bool is_first, uint64_t *candidates) {
    const uint32_t *table = pass->chars;
    uint32_t *chars = text->chars, *starts = text->starts;
    size_t length = text->length, out = 0, settled = 0; /* nothing before `settled` composes again */
    for (size_t at = 0; at < length; at++) {
        if (!starts) {
            size_t plain = map_plain(table, chars + at, chars + out, length - 1 - at);
            at += plain;
            out += plain;
        }
        uint32_t entry = table[chars[at]], c = chars[at] ^ (entry & CHAR_BITS);
        if (starts) starts[out] = starts[at];
        if (entry > CHAR_BITS) {
            if (entry & IS_SURROGATE && is_first) return LONE_SURROGATE;
            if (entry & IS_CR && chars[at + 1] == '\n') at++;
            if (entry & IS_SELECTOR && out && ranges_find(&pass->selector_bases, chars[out - 1])) continue;
            if (entry & MAY_COMPOSE && out > settled) {
                const Trie *pairs = &pass->compositions;
                uint32_t composed = trie_child(pairs, trie_child(pairs, pairs->root, chars[out - 1]), c).value;
                if (composed != NO_VALUE) {
                    if (!pass->composes_again) settled = out;
                    out--;
                    c = composed - 1;
                    entry = table[c];
                    candidates[out / 64] &= ~((uint64_t)1 << out % 64);
                }
            }
            if (entry & STARTS_KEY) candidates[out / 64] |= (uint64_t)1 << out % 64;
        }
        chars[out++] = c;
    }
    if (starts) starts[out] = starts[length];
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
static Status take_in_order(const Pass *pass, uint32_t *chars, Vector *found) {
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
        for (size_t i = 0; i < count; i++) take(chars + pairs[2 * i], pass->key_list[pairs[2 * i + 1]]);
        return OK;
    }
    size_t *next = calloc((size_t)pass->key_count + 1, sizeof *next);
    uint32_t *positions = malloc(count * sizeof *positions);
    Status status = next && positions ? OK : NO_MEMORY;
    if (status == OK) {
        for (size_t i = 0; i < count; i++) next[pairs[2 * i + 1] + 1]++;
        for (uint32_t rank = 1; rank < pass->key_count; rank++) next[rank] += next[rank - 1];
        for (size_t i = 0; i < count; i++) positions[next[pairs[2 * i + 1]]++] = pairs[2 * i];
        size_t i = 0;
        for (uint32_t rank = 0; rank < pass->key_count; rank++) {
            for (; i < next[rank]; i++) take(chars + positions[i], pass->key_list[rank]);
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
static Status replace_keys(const Pass *pass, Text *text, const uint64_t *candidates) {
    uint32_t *chars = text->chars;
    Vector found = {NULL, 0, 0};
    size_t first = SIZE_MAX, reach = 0; /* where the first occurrence starts, and where the latest cluster ends */
    Status status = OK;
    const size_t length = text->length;
    for (size_t at = next_set(candidates, 0, length); at < length && status == OK; at = next_set(candidates, at + 1, length)) {
        uint32_t start = (uint32_t)at, longest = NO_VALUE;
        if (start < reach && !pass->keys_in_order) continue;
        if (start >= reach && found.count) status = take_in_order(pass, chars, &found);
        Node node = pass->keys.root;
        for (size_t end = start; node.children;) {
            node = trie_child(&pass->keys, node, chars[end++]);
            if (node.value == NO_VALUE) continue;
            longest = node.value;
            if (end > reach) reach = end;
            if (pass->keys_in_order && !(vector_push(&found, start) && vector_push(&found, node.value - 1)))
                status = NO_MEMORY;
        }
        if (longest == NO_VALUE) continue;
        if (start < first) first = start;
        if (!pass->keys_in_order) take(chars + start, pass->key_list[longest - 1]);
    }
    if (status == OK && found.count) status = take_in_order(pass, chars, &found);
    free(found.items);
    if (first != SIZE_MAX) close_up(text, first);
    return status;
}

static Status run_pass(const Pass *pass, Text *text, bool is_first) {
    Status status = pass->expanded.count ? expand(pass, text) : OK;
    if (status != OK) return status;
    uint64_t *candidates = calloc(text->length / 64 + 1, sizeof *candidates); /* a list could be as large as the text */
    status = candidates ? map_characters(pass, text, is_first, candidates) : NO_MEMORY;
    if (status == OK) status = replace_keys(pass, text, candidates);
    free(candidates);
    return status;
}

Status engine_rewrite(const Engine *engine, Text *text, bool controls) {
    for (size_t at = 0; text->starts && at <= text->length; at++) text->starts[at] = (uint32_t)at;
    Status status = OK;
    bool is_first = true;
    for (size_t i = 0; i < engine->pass_count && status == OK; i++) {
        if (engine->passes[i].finds_controls && !controls) continue;
        status = run_pass(&engine->passes[i], text, is_first);
        is_first = false;
    }
    return status;
}
