/* The three steps from a batch of texts to a model's inputs. Each has a Python version that explains it. */
#ifndef SWE_BATCHES_H
#define SWE_BATCHES_H

#include "matcher.h"

/* Where a token came from: its span in its text, and the number of its word. */
typedef struct {
    uint32_t start, end, word;
} Place;

PyObject *sift(PyObject *module, PyObject *const *args, Py_ssize_t count);  /* sieve.py */
PyObject *pack(PyObject *matcher, PyObject *const *args, Py_ssize_t count); /* packs.py */
PyObject *fill(PyObject *module, PyObject *const *args, Py_ssize_t count);  /* filling.py */

/* With cleaning, this comes before packing. stretches.py explains it. */
PyObject *split_at_stretches(PyObject *module, PyObject *const *args, Py_ssize_t count);

/* Return a new reference to an int, or to a tuple of two that the cycle collector need not visit. */
PyObject *shared_int(size_t value);
PyObject *shared_span(size_t start, size_t end);

/* Unless `holds`, raise TypeError. */
static inline bool expect(bool holds, const char *message) {
    if (!holds) PyErr_SetString(PyExc_TypeError, message);
    return holds;
}

/* Read item `index` of a tuple that is long enough. It must be a plain int, so no Python code runs. */
static inline bool read_int(PyObject *tuple, Py_ssize_t index, Py_ssize_t *value) {
    *value = PyLong_AsSsize_t(PyTuple_GetItem(tuple, index));
    return *value != -1 || !PyErr_Occurred();
}

#endif
