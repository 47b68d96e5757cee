/* Python ints for the lists of a batch. */
#include "batches.h"

#define SHARED_BELOW 65536

static PyObject *shared[SHARED_BELOW]; /* each is made at its first use, under the GIL, and never freed */

PyObject *shared_int(size_t value) {
    if (value >= SHARED_BELOW) return PyLong_FromSize_t(value);
    if (!shared[value]) shared[value] = PyLong_FromSize_t(value);
    Py_XINCREF(shared[value]);
    return shared[value];
}

PyObject *int_pair(size_t first, size_t second) {
    PyObject *items[2] = {shared_int(first), shared_int(second)};
    PyObject *tuple = items[0] && items[1] ? PyTuple_Pack(2, items[0], items[1]) : NULL;
    Py_XDECREF(items[0]);
    Py_XDECREF(items[1]);
    if (tuple) PyObject_GC_UnTrack(tuple);
    return tuple;
}
