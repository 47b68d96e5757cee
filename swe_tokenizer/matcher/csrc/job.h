/* One call's work: its texts copied out of Python, run through the engine without the GIL, and the ids that result. */
#ifndef SWE_JOB_H
#define SWE_JOB_H

#include "matcher.h"

/* The texts lie end to end, and so do their ids. Start with a zeroed job, and always free it. */
typedef struct {
    size_t count, characters;
    Text *texts;
    size_t *id_ends; /* per text */
    uint64_t *seeds; /* per text, or NULL to use options.seed */
    uint32_t *chars, *starts;
    Vector ids, ends;
    Options options;
    bool wants_spans;
} Job;

/* These return false with an exception set. */

/* Read a tables.Options. */
bool job_read_options(Job *job, PyObject *options);
/* Copy one str, or a sequence of them with None or a list of their seeds. The options and `wants_spans` come first. */
bool job_read_text(Job *job, PyObject *text);
bool job_read_batch(Job *job, PyObject *texts, PyObject *seeds);
/* Run the first stage alone, or all that the options ask for. */
bool job_rewrite(Job *job, const Engine *engine);
bool job_encode(Job *job, const Engine *engine);
void job_free(Job *job);

#endif
