#include "trie.h"

#include <stdlib.h>

#define MAX_SLOTS (1u << 27) /* what Node.children can address */

/* Where (parent, label) is in the index, or where it would go. */
static uint32_t *find(const TrieDraft *draft, uint32_t parent, uint32_t label) {
    uint32_t mask = 2 * draft->capacity - 1;
    uint32_t at = (uint32_t)((((uint64_t)parent << 21 | label) * 0x9E3779B97F4A7C15u) >> 36) & mask;
    for (;; at = (at + 1) & mask) {
        uint32_t found = draft->index[at];
        if (!found || (draft->nodes[found].parent == parent && draft->nodes[found].label == label))
            return &draft->index[at];
    }
}

bool trie_reserve(TrieDraft *draft, size_t wanted) {
    if (wanted < draft->capacity) return true;
    if (wanted >= MAX_SLOTS) return false;
    uint32_t capacity = 64;
    while (capacity <= wanted) capacity *= 2;
    DraftNode *nodes = realloc(draft->nodes, capacity * sizeof *nodes);
    if (!nodes) return false;
    draft->nodes = nodes;
    uint32_t *index = calloc(2 * (size_t)capacity, sizeof *index);
    if (!index) return false;
    free(draft->index);
    draft->index = index;
    draft->capacity = capacity;
    if (!draft->count) nodes[draft->count++] = (DraftNode){0, 0, NO_VALUE, 0}; /* the root */
    for (uint32_t i = 1; i < draft->count; i++) *find(draft, nodes[i].parent, nodes[i].label) = i;
    return true;
}

bool trie_add(TrieDraft *draft, const uint32_t *key, size_t length, uint32_t value) {
    if (!trie_reserve(draft, draft->count + length + 1)) return false;
    uint32_t node = 0;
    for (size_t i = 0; i < length; i++) {
        uint32_t *child = find(draft, node, key[i] + 1);
        if (!*child) {
            *child = draft->count++;
            draft->nodes[*child] = (DraftNode){node, key[i] + 1, NO_VALUE, 0};
            draft->nodes[node].child_count++;
        }
        node = *child;
    }
    draft->nodes[node].value = value;
    return true;
}

bool trie_finish(const TrieDraft *draft, Trie *trie) {
    if (!draft->count) return true;
    uint32_t *children = calloc(draft->count, sizeof *children);
    if (!children) return false;
    size_t total = 0;
    for (uint32_t i = 0; i < draft->count && total < MAX_SLOTS; i++) {
        if (!draft->nodes[i].child_count) continue;
        uint32_t bits = 1;
        while ((1u << bits) < 2 * draft->nodes[i].child_count) bits++;
        children[i] = (uint32_t)total << 5 | (32 - bits);
        total += (size_t)1 << bits;
    }
    trie->slots = total < MAX_SLOTS ? calloc(total + 1, sizeof *trie->slots) : NULL;
    if (trie->slots) {
        trie->root = (Node){NO_VALUE, children[0]};
        /* Nodes go in as they were added, so earlier keys, which are the commoner ones, take the fewest probes. */
        for (uint32_t i = 1; i < draft->count; i++) {
            const DraftNode *node = &draft->nodes[i];
            Slot *slots = trie->slots + (children[node->parent] >> 5);
            uint32_t shift = children[node->parent] & 31, at = trie_hash(node->label) >> shift;
            while (slots[at].label) at = (at + 1) & (UINT32_MAX >> shift);
            slots[at] = (Slot){node->label, {node->value, children[i]}};
        }
    }
    free(children);
    return trie->slots != NULL;
}

void trie_free_draft(TrieDraft *draft) {
    free(draft->nodes);
    free(draft->index);
}
