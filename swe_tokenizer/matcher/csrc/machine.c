/* Building the machine that machine.h describes.
 *
 * The states lie in a double array. Each state that can be continued gets a base of its own, chosen so that the slot
 * at base + code is free for each of its children. So the children of different states interleave, with few gaps. */
#include "machine.h"

#include <stdlib.h>

#define WORDS (MAX_STATES / 64)                         /* in a set of slots or of bases */
#define LAST_BASE_WORD (WORDS - (NO_CODE + 1) / 64 - 2) /* leaves room for any code after any base */
#define MANY_CHILDREN 32
#define RARE 1 /* the code that rare characters share */

/* What is known of one node of the draft. A node is *needed* if it wins, or leads to one that does. */
typedef struct {
    uint32_t winner;                    /* the value of the piece that wins among its prefixes and itself */
    uint32_t first_child, next_sibling; /* needed nodes, or 0 */
    uint32_t slot;                      /* of its state, or 0 */
} Notes;

typedef struct {
    Machine *machine;
    const DraftNode *nodes; /* a parent comes before its children */
    Notes *notes;
    size_t code_count, last_base;
    uint64_t taken_slots[WORDS], taken_bases[WORDS];
    size_t search_from[MANY_CHILDREN + 1]; /* by the number of children: the word of bases that last had room */
} Builder;

static void set_bit(uint64_t *bits, size_t at) { bits[at / 64] |= (uint64_t)1 << at % 64; }

/* The 64 bits from `at` on. */
static uint64_t bits_from(const uint64_t *bits, size_t at) {
    return bits[at / 64] >> at % 64 | bits[at / 64 + 1] << 1 << (63 - at % 64);
}

static uint32_t last_character(const Builder *builder, uint32_t node) { return builder->nodes[node].label - 1; }

static uint16_t code_of(const Builder *builder, uint32_t node) {
    return builder->machine->codes[last_character(builder, node)];
}

static bool wins(const Builder *builder, uint32_t node) {
    return builder->nodes[node].value != NO_VALUE && builder->nodes[node].value == builder->notes[node].winner;
}

/* Find the winners, and list each node's needed children. A piece that a shorter one beats so gets no state. */
static void link_needed_nodes(Builder *builder, uint32_t node_count, bool longest_wins) {
    Notes *notes = builder->notes;
    notes[0].winner = UINT32_MAX;
    for (uint32_t node = 1; node < node_count; node++) {
        const uint32_t own = builder->nodes[node].value, shorter = notes[builder->nodes[node].parent].winner;
        notes[node].winner = own != NO_VALUE && (longest_wins || own <= shorter) ? own : shorter;
    }
    for (uint32_t node = node_count - 1; node; node--) {
        if (!wins(builder, node) && !notes[node].first_child) continue;
        Notes *parent = &notes[builder->nodes[node].parent];
        notes[node].next_sibling = parent->first_child;
        parent->first_child = node;
    }
}

/* Number the characters in the order of the pieces, so that the states of common ones lie together. Where a row lists
 * 書館,書舘 and ten more spellings, most nodes are for rare variants. Their characters share one code, and so one state
 * under each parent. */
static void number_characters(Builder *builder, uint32_t node_count, uint32_t common_nodes) {
    builder->code_count = RARE;
    for (uint32_t node = 1; node < node_count; node++) {
        uint16_t *code = &builder->machine->codes[last_character(builder, node)];
        if (*code) continue;
        const bool is_alone = !builder->nodes[node].parent && !builder->nodes[node].child_count;
        const bool gets_own_code = (node < common_nodes || is_alone) && builder->code_count < NO_CODE - 1;
        *code = gets_own_code ? (uint16_t)++builder->code_count : RARE;
    }
}

/* Return a base from which every child of `parent` has a free slot, or 0. Tries 64 bases at a time. */
static size_t find_base(Builder *builder, uint32_t parent) {
    const uint32_t children = builder->nodes[parent].child_count;
    size_t *word = &builder->search_from[children < MANY_CHILDREN ? children : MANY_CHILDREN];
    for (; *word <= LAST_BASE_WORD; ++*word) {
        uint64_t unfit = builder->taken_bases[*word];
        uint32_t child = builder->notes[parent].first_child;
        for (; child && unfit != UINT64_MAX; child = builder->notes[child].next_sibling) {
            unfit |= bits_from(builder->taken_slots, *word * 64 + code_of(builder, child));
        }
        if (unfit != UINT64_MAX) return *word * 64 + lowest_bit(~unfit);
    }
    return 0;
}

static void take_base(Builder *builder, uint32_t parent, size_t base) {
    set_bit(builder->taken_bases, base);
    if (base > builder->last_base) builder->last_base = base;
    for (uint32_t child = builder->notes[parent].first_child; child; child = builder->notes[child].next_sibling) {
        builder->notes[child].slot = (uint32_t)(base + code_of(builder, child));
        set_bit(builder->taken_slots, builder->notes[child].slot);
    }
}

/* Write the state of a node that has a slot, and give slots to its children. */
static void write_state(Builder *builder, uint32_t node, const Trie *tags) {
    State *states = builder->machine->states;
    const uint32_t parent = builder->nodes[node].parent;
    const size_t length = parent ? state_length(states[builder->notes[parent].slot]) + 1 : 1;
    const Node tag = trie_child(tags, tags->root, last_character(builder, node));
    const bool may_start_tag = tag.children || tag.value != NO_VALUE;

    size_t base = 0; /* stays so if only the trie can tell what follows */
    if (!may_start_tag && code_of(builder, node) != RARE)
        base = builder->notes[node].first_child ? find_base(builder, node) : LEAF_BASE;
    if (base) take_base(builder, node, base);
    const uint32_t id = builder->nodes[node].value - 1;
    const bool is_sure = base && wins(builder, node) && id < UNSURE;
    states[builder->notes[node].slot] =
        make_state(code_of(builder, node), length, is_sure ? id : UNSURE, base ? base : LEAF_BASE);
}

static void write_states(Builder *builder, uint32_t node_count, const Trie *tags) {
    Machine *machine = builder->machine;
    for (size_t code = 0; code <= builder->code_count; code++) set_bit(builder->taken_slots, code);
    set_bit(builder->taken_bases, LEAF_BASE);
    builder->last_base = LEAF_BASE;
    take_base(builder, 0, 0);
    for (uint32_t node = 1; node < node_count; node++) {
        if (builder->notes[node].slot) write_state(builder, node, tags);
    }
    const size_t size = builder->last_base + builder->code_count + 1;
    for (size_t slot = 0; slot < size; slot++) {
        if (!machine->states[slot]) machine->states[slot] = EMPTY_STATE;
    }
    State *shrunk = realloc(machine->states, size * sizeof *shrunk);
    if (shrunk) machine->states = shrunk;
}

bool machine_build(Machine *machine, const TrieDraft *draft, uint32_t common_nodes, const Trie *tags,
                   bool longest_wins) {
    Builder *builder = calloc(1, sizeof *builder);
    Notes *notes = calloc(draft->count, sizeof *notes);
    machine->codes = calloc(END_OF_TEXT + 1, sizeof *machine->codes);
    machine->states = calloc(MAX_STATES, sizeof *machine->states);
    const bool ok = builder && notes && machine->codes && machine->states;
    if (ok) {
        builder->machine = machine;
        builder->nodes = draft->nodes;
        builder->notes = notes;
        link_needed_nodes(builder, draft->count, longest_wins);
        number_characters(builder, draft->count, common_nodes);
        write_states(builder, draft->count, tags);
    }
    free(builder);
    free(notes);
    return ok;
}

void machine_free(Machine *machine) {
    free(machine->codes);
    free(machine->states);
}
