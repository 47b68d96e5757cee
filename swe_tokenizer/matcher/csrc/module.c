/* The calls that Python makes: tables.Matcher describes them. Only the stable ABI is used. */
#include "batches.h"
#include "job.h"

#include <string.h>

/* Parse (text, options, seed) and encode that text. */
static bool encode_one(PyObject *self, PyObject *args, Job *job) {
    PyObject *text, *options;
    unsigned long long seed;
    if (!PyArg_ParseTuple(args, "UOK", &text, &options, &seed)) return false;
    job->options.seed = seed;
    return job_read_options(job, options) && job_read_text(job, text) && job_encode(job, &((Matcher *)self)->engine);
}

static bool encode_many(PyObject *self, PyObject *texts, PyObject *options, PyObject *seeds, Job *job) {
    return job_read_options(job, options) && job_read_batch(job, texts, seeds) &&
           job_encode(job, &((Matcher *)self)->engine);
}

static PyObject *id_list(PyObject *self, const uint32_t *ids, size_t count) {
    PyObject **integers = ((Matcher *)self)->integers;
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        Py_INCREF(integers[ids[i]]);
        PyList_SetItem(list, (Py_ssize_t)i, integers[ids[i]]);
    }
    return list;
}

/* Put a new reference in a new list. If it is NULL, drop the list and return NULL. */
static PyObject *set_item(PyObject *list, size_t index, PyObject *item) {
    if (item) {
        PyList_SetItem(list, (Py_ssize_t)index, item);
        return list;
    }
    Py_DECREF(list);
    return NULL;
}

/* Return a tuple of two new references, either of which may be NULL after an error. */
static PyObject *pair(PyObject *first, PyObject *second) {
    PyObject *tuple = first && second ? PyTuple_Pack(2, first, second) : NULL;
    Py_XDECREF(first);
    Py_XDECREF(second);
    return tuple;
}

static PyObject *span_list(const Job *job) {
    PyObject *list = PyList_New((Py_ssize_t)job->ends.count);
    const uint32_t *starts = job->texts[0].starts;
    uint32_t start = 0, end = 0;
    for (size_t i = 0; list && i < job->ends.count; i++) {
        if (job->ends.items[i] != end) { /* otherwise this is a further byte of the same character */
            start = end;
            end = job->ends.items[i];
        }
        list = set_item(list, i,
                        pair(PyLong_FromSize_t(starts ? starts[start] : start),
                             PyLong_FromSize_t(starts ? original_end(starts, end) : end)));
    }
    return list;
}

static PyObject *encode(PyObject *self, PyObject *args) {
    Job job = {0};
    PyObject *result = encode_one(self, args, &job) ? id_list(self, job.ids.items, job.ids.count) : NULL;
    job_free(&job);
    return result;
}

static PyObject *encode_int32(PyObject *self, PyObject *args) {
    Job job = {0};
    PyObject *result = NULL;
    if (encode_one(self, args, &job))
        result = PyByteArray_FromStringAndSize((char *)job.ids.items, (Py_ssize_t)(job.ids.count * sizeof(uint32_t)));
    job_free(&job);
    return result;
}

static PyObject *encode_spans(PyObject *self, PyObject *args) {
    Job job = {.wants_spans = true};
    PyObject *ids = encode_one(self, args, &job) ? id_list(self, job.ids.items, job.ids.count) : NULL;
    PyObject *result = ids ? pair(ids, span_list(&job)) : NULL;
    job_free(&job);
    return result;
}

/* Write `count` ids as little-endian integers of 2 or 4 bytes, and return where they end. */
static unsigned char *store(unsigned char *__restrict out, const uint32_t *__restrict ids, size_t count, size_t width) {
    if (width == 2) {
        for (size_t i = 0; i < count; i++) {
            out[2 * i] = (unsigned char)ids[i];
            out[2 * i + 1] = (unsigned char)(ids[i] >> 8);
        }
    } else {
        for (size_t i = 0; i < 4 * count; i++) out[i] = (unsigned char)(ids[i / 4] >> 8 * (i % 4));
    }
    return out + count * width;
}

static PyObject *encode_documents(PyObject *self, PyObject *args) {
    Job job = {0};
    PyObject *texts, *options, *seeds, *stored = NULL, *result = NULL;
    unsigned int end_id, id_bytes;
    if (!PyArg_ParseTuple(args, "OOOII", &texts, &options, &seeds, &end_id, &id_bytes)) return NULL;
    const size_t width = id_bytes == 2 ? 2 : 4;
    const uint32_t end = end_id;
    if (encode_many(self, texts, options, seeds, &job))
        stored = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)((job.ids.count + job.count) * width));
    if (stored) {
        unsigned char *out = (unsigned char *)PyBytes_AsString(stored);
        for (size_t i = 0, start = 0; i < job.count; i++) {
            size_t count = job.id_ends[i] - start;
            out = store(store(out, job.ids.items + start, count, width), &end, 1, width);
            start += count;
            job.id_ends[i] = count + 1;
        }
        result = pair(stored, PyBytes_FromStringAndSize((char *)job.id_ends, (Py_ssize_t)(job.count * sizeof(size_t))));
    }
    job_free(&job);
    return result;
}

static PyObject *encode_batch(PyObject *self, PyObject *args) {
    Job job = {0};
    PyObject *texts, *options, *seeds;
    if (!PyArg_ParseTuple(args, "OOO", &texts, &options, &seeds)) return NULL;
    PyObject *result = encode_many(self, texts, options, seeds, &job) ? PyList_New((Py_ssize_t)job.count) : NULL;
    for (size_t i = 0, start = 0; result && i < job.count; start = job.id_ends[i++])
        result = set_item(result, i, id_list(self, job.ids.items + start, job.id_ends[i] - start));
    job_free(&job);
    return result;
}

static PyObject *start_list(const Text *text) {
    PyObject *list = PyList_New((Py_ssize_t)text->length + 1);
    for (size_t i = 0; list && i <= text->length; i++) list = set_item(list, i, PyLong_FromSize_t(text->starts[i]));
    return list;
}

/* The decoder calls an error handler for every marker, so it is used only where wchar_t is narrow, as on Windows. */
static PyObject *to_string(const Text *text) {
    const Py_ssize_t length = (Py_ssize_t)text->length;
    if (sizeof(wchar_t) == sizeof(uint32_t)) return PyUnicode_FromWideChar((const wchar_t *)text->chars, length);
    int byte_order = PY_LITTLE_ENDIAN ? -1 : 1; /* stated, so that a leading U+FEFF is not eaten as a BOM */
    return PyUnicode_DecodeUTF32((char *)text->chars, length * (Py_ssize_t)sizeof(uint32_t), "surrogatepass", &byte_order);
}

static PyObject *rewritten_text(PyObject *self, PyObject *args, Job *job) {
    PyObject *text;
    int controls;
    if (!PyArg_ParseTuple(args, "Up", &text, &controls)) return NULL;
    job->options.rewrite = true;
    job->options.controls = controls;
    if (!job_read_text(job, text) || !job_rewrite(job, &((Matcher *)self)->engine)) return NULL;
    return to_string(job->texts);
}

static PyObject *rewrite(PyObject *self, PyObject *args) {
    Job job = {0};
    PyObject *result = rewritten_text(self, args, &job);
    job_free(&job);
    return result;
}

static PyObject *rewrite_with_starts(PyObject *self, PyObject *args) {
    Job job = {.wants_spans = true};
    PyObject *rewritten = rewritten_text(self, args, &job);
    PyObject *result = rewritten ? pair(rewritten, start_list(job.texts)) : NULL;
    job_free(&job);
    return result;
}

/* Return the id at `index`, or SIZE_MAX. Only plain ints pass, so no Python code runs and the list cannot change. */
static size_t read_id(const Matcher *matcher, PyObject *ids, Py_ssize_t index) {
    PyObject *item = PyList_GetItem(ids, index);
    if (!PyLong_CheckExact(item)) {
        PyErr_SetString(PyExc_TypeError, "ids must be int");
        return SIZE_MAX;
    }
    int overflow;
    long id = PyLong_AsLongAndOverflow(item, &overflow);
    if (id >= 0 && (size_t)id < matcher->size) return (size_t)id;
    PyErr_SetString(PyExc_ValueError, "id out of range");
    return SIZE_MAX;
}

/* Every id but a byte is whole UTF-8, so decoding all the bytes at once equals decoding each run of byte ids. */
static PyObject *decode(PyObject *self, PyObject *ids) {
    const Matcher *matcher = (Matcher *)self;
    if (!PyList_Check(ids)) return PyErr_Format(PyExc_TypeError, "ids must be a list");
    Py_ssize_t count = PyList_Size(ids);
    size_t used = 0, capacity = 0;
    char *bytes = NULL;
    for (Py_ssize_t i = 0; i < count; i++) {
        size_t id = read_id(matcher, ids, i);
        if (id == SIZE_MAX) break;
        size_t at = matcher->decoded_at[id], length = matcher->decoded_at[id + 1] - at;
        if (capacity < used + length + COPY_WIDTH) {
            capacity = used + used / 2 + length + COPY_WIDTH + 6 * (size_t)(count - i);
            char *larger = realloc(bytes, capacity);
            if (!larger) {
                PyErr_NoMemory();
                break;
            }
            bytes = larger;
        }
        memcpy(bytes + used, matcher->decoded + at, COPY_WIDTH);
        if (length > COPY_WIDTH) memcpy(bytes + used, matcher->decoded + at, length);
        used += length;
    }
    PyObject *text = PyErr_Occurred() ? NULL : PyUnicode_DecodeUTF8(bytes ? bytes : "", (Py_ssize_t)used, "replace");
    free(bytes);
    return text;
}

static PyObject *matcher_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    static char *names[] = {"", NULL};
    PyObject *tables;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O!", names, &PyTuple_Type, &tables)) return NULL;
    PyObject *self = PyType_GenericAlloc(type, 0);
    if (self && !matcher_load((Matcher *)self, tables)) Py_CLEAR(self);
    return self;
}

static void matcher_dealloc(PyObject *self) {
    PyObject *type = (PyObject *)Py_TYPE(self);
    matcher_clear((Matcher *)self);
    PyObject_Free(self);
    Py_DECREF(type);
}

#define FAST_CALL(function) (PyCFunction)(void (*)(void))(function), METH_FASTCALL

static PyMethodDef methods[] = {
    {"rewrite", rewrite, METH_VARARGS, NULL},
    {"rewrite_with_starts", rewrite_with_starts, METH_VARARGS, NULL},
    {"encode", encode, METH_VARARGS, NULL},
    {"encode_int32", encode_int32, METH_VARARGS, NULL},
    {"encode_spans", encode_spans, METH_VARARGS, NULL},
    {"encode_batch", encode_batch, METH_VARARGS, NULL},
    {"encode_documents", encode_documents, METH_VARARGS, NULL},
    {"pack", FAST_CALL(pack), NULL},
    {"decode", decode, METH_O, NULL},
    {NULL, NULL, 0, NULL},
};

static PyType_Slot slots[] = {
    {Py_tp_new, (void *)matcher_new},
    {Py_tp_dealloc, (void *)matcher_dealloc},
    {Py_tp_methods, methods},
    {0, NULL},
};

static PyType_Spec spec = {
    "swe_tokenizer.matcher._native.NativeMatcher", sizeof(Matcher), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE, slots,
};

static PyMethodDef functions[] = {
    {"sift", FAST_CALL(sift), NULL},
    {"split_at_stretches", FAST_CALL(split_at_stretches), NULL},
    {"fill", FAST_CALL(fill), NULL},
    {NULL, NULL, 0, NULL},
};

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_native", NULL, 0, functions, NULL, NULL, NULL, NULL};

PyMODINIT_FUNC PyInit__native(void) {
    PyObject *module = PyModule_Create(&definition);
    PyObject *type = module ? PyType_FromSpec(&spec) : NULL;
    if (!type || PyModule_AddObjectRef(module, "NativeMatcher", type) < 0) Py_CLEAR(module);
    Py_XDECREF(type);
    return module;
}
