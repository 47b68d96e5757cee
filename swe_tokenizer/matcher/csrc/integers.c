/* Python ints, and pairs of them, for the lists of a batch. Small ones are shared, which is quicker and keeps a large
 * batch small. Each is made at its first use, under the GIL, and never freed. */
#include "batches.h"

#define SHARED_BELOW 65536
#define SHARED_STARTS 2048
#define SHARED_LENGTHS 8

static PyObject *shared[SHARED_BELOW];
static PyObject *shared_spans[SHARED_STARTS][SHARED_LENGTHS];

PyObject *shared_int(size_t value) {
    if (value >= SHARED_BELOW) return PyLong_FromSize_t(value);
    if (!shared[value]) shared[value] = PyLong_FromSize_t(value);
    Py_XINCREF(shared[value]);
    return shared[value];
}

static PyObject *new_pair(size_t first, size_t second) {
    PyObject *items[2] = {shared_int(first), shared_int(second)};
    PyObject *tuple = items[0] && items[1] ? PyTuple_Pack(2, items[0], items[1]) : NULL;
    Py_XDECREF(items[0]);
    Py_XDECREF(items[1]);
    if (tuple) PyObject_GC_UnTrack(tuple);
    return tuple;
}

PyObject *shared_span(size_t start, size_t end) {
    if (start >= SHARED_STARTS || end - start >= SHARED_LENGTHS) return new_pair(start, end);
    PyObject **span = &shared_spans[start][end - start];
    if (!*span) *span = new_pair(start, end);
    return Py_XNewRef(*span);
}
