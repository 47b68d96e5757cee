/* The Python object that owns an engine. */
#ifndef SWE_MATCHER_H
#define SWE_MATCHER_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "engine.h"

#define COPY_WIDTH 16 /* decoding copies this many bytes at once, so its buffers end with as many spare */

typedef struct {
    PyObject_HEAD
    Engine engine;
    size_t size;         /* of the vocabulary */
    PyObject **integers; /* one int object per id, shared by every list that is returned */
    char *decoded;       /* the bytes of all ids, end to end */
    size_t *decoded_at;  /* size + 1 positions in them */
} Matcher;

/* Fill a zeroed matcher from a Tables tuple. On failure an exception is set, and matcher_clear still applies. */
bool matcher_load(Matcher *matcher, PyObject *tables);
void matcher_clear(Matcher *matcher);

#endif
