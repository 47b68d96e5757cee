/* Filling a batch's columns from a pack. filling.py does the same in Python.
 * Every row is first written as int64 values: straight into an array, or into scratch space that becomes a list. */
#include "batches.h"

enum { FIRST = -1, SECOND = -2, PADDING = -3 }; /* slots, beside the ids of special tokens */
enum { IDS, TYPE_IDS, ATTENTION, SPECIAL, OFFSETS, WORDS, SEQUENCES, PACK_INDEXES };
enum { LISTS, ONE_LIST, ARRAY };
#define NONE (-1) /* the value that becomes None */

/* A stretch of a row: one special token, one sequence or the padding. */
typedef struct {
    Py_ssize_t slot, type_id;
    Py_ssize_t start, count; /* `start` is an index into the pack */
} Stretch;

/* The stretches of one kind of row, with the padding at one end. */
typedef struct {
    Stretch *stretches, *padding;
    Py_ssize_t count;
} Template;

typedef struct {
    const uint32_t *ids;
    const Place *places; /* or NULL */
    Py_ssize_t tokens, pad_id, width;
    Template single, pair;
    int64_t *scratch;
    Py_ssize_t scratch_size;
} Filler;

static bool no_memory(void) {
    PyErr_NoMemory();
    return false;
}

static bool read_template(Template *out, PyObject *slots, Py_ssize_t pad_type_id, bool pads_on_left) {
    if (!expect(PyTuple_CheckExact(slots), "a template is a tuple")) return false;
    const Py_ssize_t size = PyTuple_Size(slots);
    out->count = size + 1;
    if (!(out->stretches = PyMem_Malloc((size_t)out->count * sizeof(Stretch)))) return no_memory();
    out->padding = &out->stretches[pads_on_left ? 0 : size];
    *out->padding = (Stretch){PADDING, pad_type_id, 0, 0};
    for (Py_ssize_t i = 0; i < size; i++) {
        PyObject *slot = PyTuple_GetItem(slots, i);
        Stretch *stretch = &out->stretches[i + pads_on_left];
        *stretch = (Stretch){0, 0, 0, 1};
        if (!expect(PyTuple_CheckExact(slot) && PyTuple_Size(slot) == 2, "a slot is a pair") ||
            !read_int(slot, 0, &stretch->slot) || !read_int(slot, 1, &stretch->type_id) ||
            !expect(stretch->slot >= SECOND, "no such slot"))
            return false;
    }
    return true;
}

static bool read_layout(Filler *filler, PyObject *layout) {
    Py_ssize_t pad_type_id;
    if (!expect(PyTuple_Check(layout) && PyTuple_Size(layout) == 5, "layout must be a Layout")) return false;
    const bool pads_on_left = PyTuple_GetItem(layout, 4) == Py_True;
    return read_int(layout, 2, &filler->pad_id) && read_int(layout, 3, &pad_type_id) &&
           read_template(&filler->single, PyTuple_GetItem(layout, 0), pad_type_id, pads_on_left) &&
           read_template(&filler->pair, PyTuple_GetItem(layout, 1), pad_type_id, pads_on_left);
}

static bool read_pack(Filler *filler, PyObject *ids, PyObject *places) {
    if (!expect(PyBytes_CheckExact(ids), "ids must be bytes")) return false;
    filler->ids = (const uint32_t *)PyBytes_AsString(ids);
    filler->tokens = PyBytes_Size(ids) / (Py_ssize_t)sizeof *filler->ids;
    if (places == Py_None) return true;
    const bool fits = PyBytes_CheckExact(places) && PyBytes_Size(places) == filler->tokens * (Py_ssize_t)sizeof(Place);
    if (fits) filler->places = (const Place *)PyBytes_AsString(places);
    return expect(fits, "there must be one place for each id");
}

/* Set the stretches of the template that suits `row`, and return it. `length` counts the padding too. */
static const Template *measure_row(Filler *filler, PyObject *row, Py_ssize_t *length) {
    const Py_ssize_t size = PyTuple_CheckExact(row) ? PyTuple_Size(row) : 0;
    Template *chosen = size == 2 ? &filler->single : &filler->pair;
    *length = chosen->padding->count = 0;
    for (Stretch *stretch = chosen->stretches; stretch < chosen->stretches + chosen->count; stretch++) {
        if (stretch->slot == FIRST || stretch->slot == SECOND) {
            Py_ssize_t at = stretch->slot == FIRST ? 0 : 2, end;
            if (!expect(at + 1 < size, "a row has a range for each sequence") || !read_int(row, at, &stretch->start) ||
                !read_int(row, at + 1, &end) ||
                !expect(0 <= stretch->start && stretch->start <= end && end <= filler->tokens, "a range is off the pack"))
                return NULL;
            stretch->count = end - stretch->start;
        }
        *length += stretch->count;
    }
    if (*length < filler->width) {
        chosen->padding->count = filler->width - *length;
        *length = filler->width;
    }
    return chosen;
}

/* The value of a column that is the same all through a stretch. */
static int64_t constant_of(const Filler *filler, const Stretch *stretch, Py_ssize_t kind, bool is_sequence) {
    switch (kind) {
    case IDS: return stretch->slot == PADDING ? filler->pad_id : stretch->slot;
    case TYPE_IDS: return stretch->type_id;
    case ATTENTION: return stretch->slot != PADDING;
    case SPECIAL: return !is_sequence;
    case OFFSETS: return 0;
    default: return is_sequence ? stretch->slot == SECOND : NONE;
    }
}

static Py_ssize_t values_per_token(Py_ssize_t kind) { return kind == OFFSETS ? 2 : 1; }

static void write_row(const Filler *filler, const Template *row, Py_ssize_t kind, int64_t *out) {
    for (const Stretch *stretch = row->stretches; stretch < row->stretches + row->count; stretch++) {
        const bool is_sequence = stretch->slot == FIRST || stretch->slot == SECOND;
        const Py_ssize_t start = stretch->start, end = start + stretch->count;
        if (is_sequence && kind == IDS) {
            for (Py_ssize_t i = start; i < end; i++) *out++ = filler->ids[i];
        } else if (is_sequence && kind == OFFSETS) {
            for (Py_ssize_t i = start; i < end; i++) {
                *out++ = filler->places[i].start;
                *out++ = filler->places[i].end;
            }
        } else if (is_sequence && kind == WORDS) {
            for (Py_ssize_t i = start; i < end; i++) *out++ = filler->places[i].word;
        } else if (is_sequence && kind == PACK_INDEXES) {
            for (Py_ssize_t i = start; i < end; i++) *out++ = i;
        } else {
            const int64_t value = constant_of(filler, stretch, kind, is_sequence);
            for (Py_ssize_t left = stretch->count * values_per_token(kind); left; left--) *out++ = value;
        }
    }
}

/* Equal neighbours, as in a mask or in padding, share one object. The cycle collector is spared the list: visiting a
 * batch's rows would take as long as making them, and a row of numbers is part of no cycle. */
static PyObject *list_of(const int64_t *values, Py_ssize_t length, Py_ssize_t kind) {
    const Py_ssize_t step = values_per_token(kind);
    PyObject *list = PyList_New(length), *item = NULL;
    for (Py_ssize_t i = 0; list && i < length; i++, values += step) {
        if (i && values[0] == values[-step] && values[step - 1] == values[-1]) Py_INCREF(item);
        else if (kind == OFFSETS) item = shared_span((size_t)values[0], (size_t)values[1]);
        else item = values[0] == NONE ? Py_NewRef(Py_None) : shared_int((size_t)values[0]);
        if (!item || PyList_SetItem(list, i, item) < 0) Py_CLEAR(list);
    }
    if (list) PyObject_GC_UnTrack(list);
    return list;
}

static PyObject *row_list(Filler *filler, PyObject *row, Py_ssize_t kind) {
    Py_ssize_t length;
    const Template *measured = measure_row(filler, row, &length);
    if (!measured) return NULL;
    if (!filler->scratch || length * values_per_token(kind) > filler->scratch_size) {
        PyMem_Free(filler->scratch);
        filler->scratch_size = length * values_per_token(kind);
        if (!(filler->scratch = PyMem_Malloc((size_t)filler->scratch_size * sizeof(int64_t)))) return PyErr_NoMemory();
    }
    write_row(filler, measured, kind, filler->scratch);
    return list_of(filler->scratch, length, kind);
}

static PyObject *row_lists(Filler *filler, PyObject *rows, Py_ssize_t kind) {
    const Py_ssize_t count = PyList_Size(rows);
    PyObject *lists = PyList_New(count);
    for (Py_ssize_t i = 0; lists && i < count; i++) {
        PyObject *list = row_list(filler, PyList_GetItem(rows, i), kind);
        if (!list || PyList_SetItem(lists, i, list) < 0) Py_CLEAR(lists);
    }
    return lists;
}

static PyObject *row_array(Filler *filler, PyObject *rows, Py_ssize_t kind) {
    const Py_ssize_t count = PyList_Size(rows), step = filler->width * values_per_token(kind);
    if (count && step > PY_SSIZE_T_MAX / 16 / count) return PyErr_NoMemory();
    PyObject *array = PyByteArray_FromStringAndSize(NULL, count * step * (Py_ssize_t)sizeof(int64_t));
    for (Py_ssize_t i = 0; array && i < count; i++) {
        Py_ssize_t length;
        const Template *measured = measure_row(filler, PyList_GetItem(rows, i), &length);
        if (!measured || !expect(length == filler->width, "a row is longer than the array is wide")) Py_CLEAR(array);
        else if (length) write_row(filler, measured, kind, (int64_t *)PyByteArray_AsString(array) + i * step);
    }
    return array;
}

static bool add_column(Filler *filler, PyObject *rows, PyObject *column, Py_ssize_t form, PyObject *filled) {
    Py_ssize_t kind;
    if (!expect(PyTuple_CheckExact(column) && PyTuple_Size(column) == 2, "a column is a name and a kind") ||
        !expect(PyUnicode_CheckExact(PyTuple_GetItem(column, 0)), "a name is a str") || !read_int(column, 1, &kind) ||
        !expect(filler->places || (kind != OFFSETS && kind != WORDS), "this column needs places"))
        return false;
    PyObject *values = form == ARRAY   ? row_array(filler, rows, kind)
                       : form == LISTS ? row_lists(filler, rows, kind)
                                       : row_list(filler, PyList_GetItem(rows, 0), kind);
    const bool ok = values && PyDict_SetItem(filled, PyTuple_GetItem(column, 0), values) == 0;
    Py_XDECREF(values);
    return ok;
}

PyObject *fill(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    (void)module;
    if (!expect(count == 7 && PyList_CheckExact(args[2]) && PyTuple_CheckExact(args[5]),
                "fill(ids, places, rows, layout, width, columns, form)"))
        return NULL;
    PyObject *rows = args[2], *columns = args[5];
    Filler filler = {.width = PyLong_AsSsize_t(args[4])};
    const Py_ssize_t form = PyErr_Occurred() ? 0 : PyLong_AsSsize_t(args[6]);
    if (PyErr_Occurred() || !expect(form == ARRAY || form == LISTS || PyList_Size(rows) == 1, "one list is one row"))
        return NULL;
    if (filler.width < 0 || filler.width > PY_SSIZE_T_MAX / 32) return PyErr_NoMemory();

    /* Thousands of new lists would set off collections of the whole heap. And with the collector off no Python code
     * runs before the end, so the rows cannot change, and no other thread or forked child finds it off. */
    const int was_collecting = PyGC_Disable();
    PyObject *filled = read_pack(&filler, args[0], args[1]) && read_layout(&filler, args[3]) ? PyDict_New() : NULL;
    for (Py_ssize_t i = 0, size = PyTuple_Size(columns); filled && i < size; i++) {
        if (!add_column(&filler, rows, PyTuple_GetItem(columns, i), form, filled)) Py_CLEAR(filled);
    }
    if (was_collecting) PyGC_Enable();
    PyMem_Free(filler.single.stretches);
    PyMem_Free(filler.pair.stretches);
    PyMem_Free(filler.scratch);
    return filled;
}
