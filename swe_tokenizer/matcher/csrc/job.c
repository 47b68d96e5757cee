#include "job.h"

#define RELEASE_GIL_FROM 2048 /* characters; for less, waiting to get the GIL back costs more than the work */

void job_free(Job *job) {
    for (size_t i = 0; job->texts && i < job->count; i++) {
        if (!job->texts[i].has_grown) continue;
        free(job->texts[i].chars);
        free(job->texts[i].starts);
    }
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

static bool too_long(void) {
    PyErr_Format(PyExc_ValueError, "one call takes fewer than %u characters; split the text at line ends", MAX_TEXT);
    return false;
}

bool job_read_options(Job *job, PyObject *options) {
    if (!PyTuple_Check(options) || PyTuple_Size(options) != 3) {
        PyErr_SetString(PyExc_TypeError, "options must be an Options");
        return false;
    }
    job->options.rewrite = PyTuple_GetItem(options, 0) == Py_True;
    job->options.controls = PyTuple_GetItem(options, 1) == Py_True;
    job->options.dropout = PyFloat_AsDouble(PyTuple_GetItem(options, 2));
    return !PyErr_Occurred();
}

/* Copy `source` into the job: one str, or with `is_batch` a tuple of them. */
static bool read_texts(Job *job, PyObject *source, bool is_batch) {
    const bool offsets = job->wants_spans && job->options.rewrite;
    job->count = is_batch ? (size_t)PyTuple_Size(source) : 1;
    job->texts = calloc(job->count + 1, sizeof *job->texts);
    job->id_ends = calloc(job->count + 1, sizeof *job->id_ends);
    if (!job->texts || !job->id_ends) return no_memory();
    for (size_t i = 0; i < job->count; i++) {
        Py_ssize_t length = PyUnicode_GetLength(is_batch ? PyTuple_GetItem(source, (Py_ssize_t)i) : source);
        if (length < 0) return false;
        if ((size_t)length >= MAX_TEXT - job->characters) return too_long();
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

bool job_read_text(Job *job, PyObject *text) { return read_texts(job, text, false); }

bool job_read_batch(Job *job, PyObject *texts, PyObject *seeds) {
    PyObject *tuple = PySequence_Tuple(texts);
    bool ok = tuple && read_texts(job, tuple, true) && read_seeds(job, seeds);
    Py_XDECREF(tuple);
    return ok;
}

static bool run(Job *job, const Engine *engine, bool split) {
    PyThreadState *thread = job->characters >= RELEASE_GIL_FROM ? PyEval_SaveThread() : NULL;
    Status status = OK;
    for (size_t i = 0; i < job->count && status == OK; i++) {
        Text *text = &job->texts[i];
        if (job->options.rewrite) status = engine_rewrite(engine, text, job->options.controls);
        if (job->seeds) job->options.seed = job->seeds[i];
        if (split && status == OK)
            status = engine_split(engine, text, job->options, &job->ids, job->wants_spans ? &job->ends : NULL);
        job->id_ends[i] = job->ids.count;
        if (split && text->has_grown) {
            free(text->chars);
            text->chars = NULL;
        }
    }
    if (split) { /* so that the text and a copy of its ids are never held together */
        free(job->chars);
        job->chars = NULL;
    }
    if (thread) PyEval_RestoreThread(thread);
    if (status == LONE_SURROGATE) PyErr_SetString(PyExc_ValueError, "lone surrogate");
    if (status == TOO_LONG) return too_long();
    return status == NO_MEMORY ? no_memory() : status == OK;
}

bool job_rewrite(Job *job, const Engine *engine) { return run(job, engine, false); }

bool job_encode(Job *job, const Engine *engine) {
    /* With nothing to rewrite, the second stage finds the lone surrogates, and positions stay as they are. */
    if (!engine->pass_count) {
        job->options.rewrite = false;
        free(job->starts);
        job->starts = NULL;
        for (size_t i = 0; i < job->count; i++) job->texts[i].starts = NULL;
    }
    return run(job, engine, true);
}
