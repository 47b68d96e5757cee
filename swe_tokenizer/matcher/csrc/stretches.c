/* Finding the stretches of a text that cleaning could change. stretches.py does the same in Python. */
#include "batches.h"

#define SIZE 65536u
#define NEEDED 2 /* any entry but 0 is in the alphabet */

static bool add_part(PyObject *parts, PyObject *text, size_t start, size_t end) {
    PyObject *part = PyUnicode_Substring(text, (Py_ssize_t)start, (Py_ssize_t)end);
    const bool ok = part && PyList_Append(parts, part) == 0;
    Py_XDECREF(part);
    return ok;
}

PyObject *split_at_stretches(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    (void)module;
    if (!expect(count == 2 && PyUnicode_Check(args[0]) && PyBytes_Check(args[1]) && PyBytes_Size(args[1]) == SIZE,
                "split_at_stretches(text, table)"))
        return NULL;
    PyObject *text = args[0];
    const unsigned char *table = (const unsigned char *)PyBytes_AsString(args[1]);
    const size_t length = (size_t)PyUnicode_GetLength(text);
    Py_UCS4 *chars = PyUnicode_AsUCS4Copy(text);
    PyObject *parts = chars ? PyList_New(0) : NULL;
    size_t done = 0;
    for (size_t at = 0; parts && at < length; at++) {
        if (!(table[chars[at] % SIZE] & NEEDED)) continue;
        size_t start = at;
        while (start && table[chars[start - 1] % SIZE]) start--;
        while (at < length && table[chars[at] % SIZE]) at++;
        if (!add_part(parts, text, done, start) || !add_part(parts, text, start, at)) Py_CLEAR(parts);
        done = at;
    }
    if (parts && !add_part(parts, text, done, length)) Py_CLEAR(parts);
    PyMem_Free(chars);
    return parts;
}
