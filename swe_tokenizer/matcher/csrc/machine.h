/* The quick way to split a text: a state machine that takes one step for each character, with no branch.
 *
 * A state is the text read since the last token. With the pieces 東, 東京 and 都, the text 東京都 goes through the
 * states 東 and 東京. No piece continues 東京 with 都, so the machine writes the token 東京 and goes to the state 都.
 *
 * The machine never goes back. Where that is not enough, it writes a token whose id is UNSURE, and split.c asks the
 * trie. That happens at a possible tag, at a rare variant, at a character with no piece, at what does not fit the bits
 * of a State, and in a state that is only the start of a piece. Pieces that are closed under prefixes have no such
 * state, and so are the quickest.
 *
 * Each step has to wait for the one before it. So a stretch of text is cut, blindly, into lanes, and one loop takes a
 * step in each. A lane that starts inside a piece is wrong until it meets a true boundary, and right from there on.
 * split.c mends those joins with the trie too.
 *
 * machine.c builds the machine, and lanes.c runs it. */
#ifndef SWE_MACHINE_H
#define SWE_MACHINE_H

#include "trie.h"

#define LANES 4
#define STRETCH 4096 /* the most characters in one run of the machine */

/* From the lowest bit: code (16), length (8), id (20), base (20). */
typedef uint64_t State;

#define NO_CODE 0xFFFFu /* that of an empty slot */
#define UNSURE 0xFFFFFu /* in place of an id */
#define MAX_STATES 0x100000u

/* The code of the state's last character. */
static inline uint16_t state_code(State state) { return (uint16_t)state; }
static inline size_t state_length(State state) { return (uint8_t)(state >> 16); }
static inline uint32_t state_id(State state) { return (uint32_t)(state >> 24) & UNSURE; }
/* A character continues the state if the state at base + its code has that code. */
static inline size_t state_base(State state) { return (size_t)(state >> 44); }

static inline State make_state(uint16_t code, size_t length, uint32_t id, size_t base) {
    return code | (State)length << 16 | (State)id << 24 | (State)base << 44;
}

#define LEAF_BASE 1 /* no child is placed from this base, so nothing continues a state that has it */
#define EMPTY_STATE make_state(NO_CODE, 1, UNSURE, LEAF_BASE)

typedef struct {
    uint16_t *codes; /* per code point and END_OF_TEXT: the characters of the pieces, numbered from 1; otherwise 0 */
    State *states;   /* a token's first state is at its first character's code */
} Machine;

/* The tokens of one lane, each as the state in which it ended. The first starts at `start`. */
typedef struct {
    size_t start;
    const State *tokens, *tokens_end; /* EMPTY_STATE stands at the end */
} Lane;

typedef struct {
    Lane lanes[LANES];
    size_t lane_count;
    State tokens[STRETCH + LANES];
} Run;

/* Build the machine for the pieces in `draft`, whose values are id + 1. Its first `common_nodes` nodes are those of
 * each id's first spelling. `tags` has the tags that beat pieces. Returns false when memory runs out. A zeroed machine
 * is safe to free. */
bool machine_build(Machine *machine, const TrieDraft *draft, uint32_t common_nodes, const Trie *tags,
                   bool longest_wins);
void machine_free(Machine *machine);

/* Split `chars` from `start` to `stop`, which is at most STRETCH further on. Reads chars[stop]. Each lane leaves out
 * a last token that goes on past its end. */
void machine_run(const Machine *machine, const uint32_t *chars, size_t start, size_t stop, Run *run);

#endif
