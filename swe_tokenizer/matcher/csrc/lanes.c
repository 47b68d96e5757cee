/* Running the machine that machine.h describes. */
#include "machine.h"

#define SHORTEST_LANE 10 /* characters; for fewer, mending the joins costs more than lanes save */

/* One lane under way. */
typedef struct {
    State state;
    State *out;
} Walk;

/* Whether a token ends before `c` cannot be predicted, so that choice is made by arithmetic. The state is written out
 * at every step, and is kept only if it has ended. */
static inline void step(const Machine machine, Walk *walk, uint32_t c) {
    const size_t code = machine.codes[c];
    const State longer = machine.states[state_base(walk->state) + code], afresh = machine.states[code];
    /* 1 if the codes differ. Given a comparison, Clang makes a branch of all this, and runs at half the speed. */
    const size_t has_ended = ((state_code(longer) ^ code) + 0xFFFF) >> 16;
    const State if_ended = 0 - (State)has_ended; /* every bit, or none */
    *walk->out = walk->state;
    walk->out += has_ended;
    walk->state = longer ^ ((longer ^ afresh) & if_ended);
}

/* Each lane takes `share` characters, and the last also what is left over. */
static inline void run_lanes(const Machine machine, const uint32_t *chars, size_t start, size_t stop, Run *run,
                             const size_t count) {
    const size_t share = (stop - start) / count;
    Walk walks[LANES];
    for (size_t i = 0; i < count; i++) {
        walks[i] = (Walk){machine.states[machine.codes[chars[start + i * share]]], run->tokens + i * (share + 1)};
        run->lanes[i] = (Lane){start + i * share, walks[i].out, NULL};
    }
    for (size_t at = start + 1; at <= start + share; at++) {
        for (size_t i = 0; i < count; i++) step(machine, &walks[i], chars[at + i * share]);
    }
    for (size_t at = start + count * share + 1; at <= stop; at++) step(machine, &walks[count - 1], chars[at]);
    for (size_t i = 0; i < count; i++) {
        *walks[i].out = EMPTY_STATE;
        run->lanes[i].tokens_end = walks[i].out;
    }
    run->lane_count = count;
}

/* The count is a constant in each call, so that the compiler keeps the walks in registers. */
void machine_run(const Machine *machine, const uint32_t *chars, size_t start, size_t stop, Run *run) {
    if (stop - start < LANES * SHORTEST_LANE) {
        run_lanes(*machine, chars, start, stop, run, 1);
    } else {
        run_lanes(*machine, chars, start, stop, run, LANES);
    }
}
