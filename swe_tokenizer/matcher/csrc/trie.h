/* A read-only trie over code points. Each node's children sit in a small hash table of their own, so the
 * children of common characters share cache lines and the thousands of rare variants stay out of the way. */
#ifndef SWE_TRIE_H
#define SWE_TRIE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CODE_POINTS 0x110000u
#define END_OF_TEXT CODE_POINTS /* follows every text and is in no trie, so no walk needs a bounds check */
#define NO_VALUE 0u

typedef struct {
    uint32_t value;    /* NO_VALUE where no key ends */
    uint32_t children; /* first slot << 5 | (32 - log2 of the slot count); 0 for a leaf */
} Node;

typedef struct {
    uint32_t label; /* code point + 1; 0 in an empty slot */
    Node node;
} Slot;

typedef struct {
    Node root;
    Slot *slots;
} Trie;

/* Keys are collected first, because a node's table is sized by its final number of children. */
typedef struct {
    uint32_t parent, label, value, child_count;
} DraftNode;

typedef struct {
    DraftNode *nodes;
    uint32_t *index; /* open addressing: (parent, label) -> node */
    uint32_t count, capacity;
} TrieDraft;

/* These return false when memory runs out. A zeroed draft or trie is empty, and is safe to free. */
bool trie_reserve(TrieDraft *draft, size_t nodes);
bool trie_add(TrieDraft *draft, const uint32_t *key, size_t length, uint32_t value);
bool trie_finish(const TrieDraft *draft, Trie *trie);
void trie_free_draft(TrieDraft *draft);

/* The number of the lowest bit that is set. There must be one. */
static inline size_t lowest_bit(uint64_t bits) {
#ifdef __GNUC__
    return (size_t)__builtin_ctzll(bits);
#else
    size_t number = 0;
    for (; !(bits & 1); bits >>= 1) number++;
    return number;
#endif
}

static inline uint32_t trie_hash(uint32_t label) { return label * 0x9E3779B1u; }

/* The child of `node` for code point `c`, or an empty leaf. Tables are at most half full, so probing ends. */
static inline Node trie_child(const Trie *trie, Node node, uint32_t c) {
    Node none = {NO_VALUE, 0};
    if (!node.children) return none;
    const Slot *slots = trie->slots + (node.children >> 5);
    uint32_t shift = node.children & 31;
    for (uint32_t at = trie_hash(c + 1) >> shift;; at = (at + 1) & (UINT32_MAX >> shift)) {
        if (slots[at].label == c + 1 || !slots[at].label) return slots[at].node;
    }
}

#endif
