/* The calls that Python makes: tables.Matcher describes them. Only the stable ABI is used. */
#include "matcher.h"

#include <string.h>

#define RELEASE_GIL_FROM 2048 /* characters; for less, waiting to get the GIL back costs more than the work */

/* One call's texts, end to end, and its results. */
typedef struct {
    size_t count, characters;
    Text *texts;
    size_t *id_ends; /* per text */
    uint64_t *seeds; /* per text, or NULL to use options.seed */
    uint32_t *chars, *starts;
    Vector ids, ends;
    Options options;
} Job;

static void job_free(Job *job) {
    free(job->texts);
    free(job->id_ends);
    free(job->seeds);
    free(job->chars);
    free(job->starts);
    free(job->ids.items);
    free(job->ends.items);
}

static bool no_memory(void) {
    PyErr_NoMemory();
    return false;
}

/* Copy `source` into the job: one str, or with `is_batch` a tuple of them. */
static bool job_read(Job *job, PyObject *source, bool is_batch, bool offsets) {
    job->count = is_batch ? (size_t)PyTuple_Size(source) : 1;
    job->texts = calloc(job->count + 1, sizeof *job->texts);
    job->id_ends = calloc(job->count + 1, sizeof *job->id_ends);
    if (!job->texts || !job->id_ends) return no_memory();
    for (size_t i = 0; i < job->count; i++) {
        Py_ssize_t length = PyUnicode_GetLength(is_batch ? PyTuple_GetItem(source, (Py_ssize_t)i) : source);
        if (length < 0) return false;
        if ((size_t)length >= MAX_TEXT - job->characters) {
            PyErr_Format(PyExc_ValueError, "one call takes fewer than %u characters; split the text at line ends", MAX_TEXT);
            return false;
        }
        job->texts[i].length = (size_t)length;
        job->characters += (size_t)length + 1;
    }
    job->chars = malloc((job->characters + 1) * sizeof *job->chars);
    if (offsets) job->starts = malloc((job->characters + 1) * sizeof *job->starts);
    if (!job->chars || (offsets && !job->starts)) return no_memory();
    size_t at = 0;
    for (size_t i = 0; i < job->count; i++) {
        Text *text = &job->texts[i];
        text->chars = job->chars + at;
        text->starts = offsets ? job->starts + at : NULL;
        PyObject *string = is_batch ? PyTuple_GetItem(source, (Py_ssize_t)i) : source;
        if (!PyUnicode_AsUCS4(string, text->chars, (Py_ssize_t)text->length, 0)) return false;
        text->chars[text->length] = END_OF_TEXT;
        at += text->length + 1;
    }
    return true;
}

static bool job_run(Job *job, const Engine *engine, bool rewrite, bool split, bool spans) {
    PyThreadState *thread = job->characters >= RELEASE_GIL_FROM ? PyEval_SaveThread() : NULL;
    Status status = OK;
    for (size_t i = 0; i < job->count && status == OK; i++) {
        if (rewrite) status = engine_rewrite(engine, &job->texts[i]);
        if (job->seeds) job->options.seed = job->seeds[i];
        if (split && status == OK)
            status = engine_split(engine, &job->texts[i], job->options, &job->ids, spans ? &job->ends : NULL);
        job->id_ends[i] = job->ids.count;
    }
    if (split) { /* so that the text and a copy of its ids are never held together */
        free(job->chars);
        job->chars = NULL;
    }
    if (thread) PyEval_RestoreThread(thread);
    if (status == LONE_SURROGATE) PyErr_SetString(PyExc_ValueError, "lone surrogate");
    return status == NO_MEMORY ? no_memory() : status == OK;
}

/* Parse (text, rewrite, controls, dropout, seed) and encode that text. */
static bool encode_one(PyObject *self, PyObject *args, Job *job, bool spans) {
    PyObject *text;
    int rewrite, controls;
    unsigned long long seed;
    if (!PyArg_ParseTuple(args, "UppdK", &text, &rewrite, &controls, &job->options.dropout, &seed)) return false;
    job->options.controls = controls;
    job->options.seed = seed;
    return job_read(job, text, false, spans && rewrite) && job_run(job, &((Matcher *)self)->engine, rewrite, true, spans);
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
    uint32_t start = 0, end = 0;
    for (size_t i = 0; list && i < job->ends.count; i++) {
        if (job->ends.items[i] != end) { /* otherwise this is a further byte of the same character */
            start = end;
            end = job->ends.items[i];
        }
        list = set_item(list, i,
                        pair(PyLong_FromSize_t(job->starts ? job->starts[start] : start),
                             PyLong_FromSize_t(job->starts ? job->starts[end] : end)));
    }
    return list;
}

static PyObject *encode(PyObject *self, PyObject *args) {
    Job job = {0};
    PyObject *result = encode_one(self, args, &job, false) ? id_list(self, job.ids.items, job.ids.count) : NULL;
    job_free(&job);
    return result;
}

static PyObject *encode_int32(PyObject *self, PyObject *args) {
    Job job = {0};
    PyObject *result = NULL;
    if (encode_one(self, args, &job, false))
        result = PyByteArray_FromStringAndSize((char *)job.ids.items, (Py_ssize_t)(job.ids.count * sizeof(uint32_t)));
    job_free(&job);
    return result;
}

static PyObject *encode_spans(PyObject *self, PyObject *args) {
    Job job = {0};
    PyObject *ids = encode_one(self, args, &job, true) ? id_list(self, job.ids.items, job.ids.count) : NULL;
    PyObject *result = ids ? pair(ids, span_list(&job)) : NULL;
    job_free(&job);
    return result;
}

static bool read_seeds(Job *job, PyObject *seeds) {
    if (seeds == Py_None) return true;
    if (!(job->seeds = calloc(job->count + 1, sizeof *job->seeds))) return no_memory();
    for (size_t i = 0; i < job->count; i++) {
        PyObject *seed = PyList_GetItem(seeds, (Py_ssize_t)i);
        if (seed) job->seeds[i] = PyLong_AsUnsignedLongLong(seed);
        if (PyErr_Occurred()) return false;
    }
    return true;
}

/* Parse (texts, rewrite, controls, dropout, seeds) and encode those texts. */
static bool encode_many(PyObject *self, PyObject *args, Job *job) {
    PyObject *given, *seeds;
    int rewrite, controls;
    if (!PyArg_ParseTuple(args, "OppdO", &given, &rewrite, &controls, &job->options.dropout, &seeds)) return false;
    job->options.controls = controls;
    PyObject *texts = PySequence_Tuple(given);
    bool ok = texts && job_read(job, texts, true, false) && read_seeds(job, seeds) &&
              job_run(job, &((Matcher *)self)->engine, rewrite, true, false);
    Py_XDECREF(texts);
    return ok;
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
    PyObject *batch, *stored = NULL, *result = NULL;
    unsigned int end_id;
    int wide;
    if (!PyArg_ParseTuple(args, "O!Ip", &PyTuple_Type, &batch, &end_id, &wide)) return NULL;
    const size_t width = wide ? 4 : 2;
    const uint32_t end = end_id;
    if (encode_many(self, batch, &job))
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
    PyObject *result = encode_many(self, args, &job) ? PyList_New((Py_ssize_t)job.count) : NULL;
    for (size_t i = 0, start = 0; result && i < job.count; start = job.id_ends[i++])
        result = set_item(result, i, id_list(self, job.ids.items + start, job.id_ends[i] - start));
    job_free(&job);
    return result;
}

static PyObject *start_list(const Text *text) {
    if (!text->starts) Py_RETURN_NONE;
    PyObject *list = PyList_New((Py_ssize_t)text->length + 1);
    for (size_t i = 0; list && i <= text->length; i++) list = set_item(list, i, PyLong_FromSize_t(text->starts[i]));
    return list;
}

static PyObject *rewrite(PyObject *self, PyObject *args) {
    Job job = {0};
    PyObject *text, *rewritten = NULL;
    int offsets, byte_order = PY_LITTLE_ENDIAN ? -1 : 1; /* stated, so that a leading U+FEFF is not eaten as a BOM */
    if (!PyArg_ParseTuple(args, "Up", &text, &offsets)) return NULL;
    if (job_read(&job, text, false, offsets) && job_run(&job, &((Matcher *)self)->engine, true, false, false))
        rewritten = PyUnicode_DecodeUTF32((char *)job.chars, (Py_ssize_t)(job.texts->length * sizeof(uint32_t)),
                                          "surrogatepass", &byte_order);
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

static PyMethodDef methods[] = {
    {"rewrite", rewrite, METH_VARARGS, NULL},
    {"encode", encode, METH_VARARGS, NULL},
    {"encode_int32", encode_int32, METH_VARARGS, NULL},
    {"encode_spans", encode_spans, METH_VARARGS, NULL},
    {"encode_batch", encode_batch, METH_VARARGS, NULL},
    {"encode_documents", encode_documents, METH_VARARGS, NULL},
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

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_native", NULL, 0, NULL, NULL, NULL, NULL, NULL};

PyMODINIT_FUNC PyInit__native(void) {
    PyObject *module = PyModule_Create(&definition);
    PyObject *type = module ? PyType_FromSpec(&spec) : NULL;
    if (!type || PyModule_AddObjectRef(module, "NativeMatcher", type) < 0) Py_CLEAR(module);
    Py_XDECREF(type);
    return module;
}
