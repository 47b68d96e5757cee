/* Finding where an added token might start. sieve.py does the same in Python. */
#include "batches.h"

#define SIZE 65536u
#define STARTS_TOKEN 1
#define IS_TOKEN 2
#define STARTS_TOKEN_AS_PAIR 4
#define SHORT_TEXT 256 /* characters; up to this many are copied to the stack */

/* Add `position` to the list under `index` in `found`. `positions` remembers that list, or is NULL before it is made. */
static bool note(PyObject *found, size_t index, PyObject **positions, size_t position) {
    if (!*positions) {
        PyObject *key = shared_int(index), *list = PyList_New(0);
        if (key && list && PyDict_SetItem(found, key, list) == 0) *positions = list;
        Py_XDECREF(key);
        Py_XDECREF(list);
        if (!*positions) return false;
    }
    PyObject *item = shared_int(position);
    bool ok = item && PyList_Append(*positions, item) == 0;
    Py_XDECREF(item);
    return ok;
}

static bool sift_text(PyObject *text, const unsigned char *sieve, PyObject *found, size_t index) {
    if (!expect(PyUnicode_CheckExact(text) || PyUnicode_Check(text), "texts must be str")) return false;
    const size_t length = (size_t)PyUnicode_GetLength(text);
    Py_UCS4 on_stack[SHORT_TEXT];
    Py_UCS4 *chars = length <= SHORT_TEXT ? PyUnicode_AsUCS4(text, on_stack, SHORT_TEXT, 0) : PyUnicode_AsUCS4Copy(text);
    PyObject *positions = NULL;
    bool ok = chars != NULL;
    for (size_t at = 0; ok && at < length; at++) {
        const unsigned char flags = sieve[chars[at] % SIZE];
        if (!(flags & STARTS_TOKEN)) continue;
        bool is_pair = at + 1 < length && sieve[(chars[at] * 251 + chars[at + 1]) % SIZE] & STARTS_TOKEN_AS_PAIR;
        if (is_pair || flags & IS_TOKEN) ok = note(found, index, &positions, at);
    }
    if (chars != on_stack) PyMem_Free(chars);
    return ok;
}

PyObject *sift(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    (void)module;
    if (!expect(count == 2 && PyByteArray_Check(args[1]) && PyByteArray_Size(args[1]) == SIZE, "sift(texts, sieve)"))
        return NULL;
    PyObject *texts = PySequence_Tuple(args[0]);
    PyObject *found = texts ? PyDict_New() : NULL;
    const unsigned char *sieve = (const unsigned char *)PyByteArray_AsString(args[1]);
    for (Py_ssize_t i = 0, size = found ? PyTuple_Size(texts) : 0; found && i < size; i++) {
        if (!sift_text(PyTuple_GetItem(texts, i), sieve, found, (size_t)i)) Py_CLEAR(found);
    }
    Py_XDECREF(texts);
    return found;
}
