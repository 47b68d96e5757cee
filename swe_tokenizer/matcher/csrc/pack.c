/* Encoding many sequences into one pack. packs.py does the same in Python. */
#include <string.h>

#include "batches.h"
#include "job.h"

#define UNMATCHED (-1)
#define BY_PIECE (-1)

/* A tables.Part. The references are borrowed. */
typedef struct {
    PyObject *text;
    Py_ssize_t id, word;
    Py_ssize_t start;    /* of the text in its source, unless... */
    PyObject *positions; /* ...this list gives each character's */
} Part;

/* How far the writing of a pack has come. `places` is NULL when none are wanted. */
typedef struct {
    const Job *job;
    size_t next_text, count;
    uint32_t pieces; /* of the present sequence */
    uint32_t *ids;
    Place *places;
} Writer;

static bool is_plain(PyObject *sequence) { return !PyTuple_CheckExact(sequence); }

static Py_ssize_t count_parts(PyObject *sequence) { return is_plain(sequence) ? 1 : PyTuple_Size(sequence); }

static bool read_part(PyObject *sequence, Py_ssize_t index, Part *part) {
    *part = (Part){sequence, UNMATCHED, BY_PIECE, 0, NULL};
    if (is_plain(sequence)) return true;
    PyObject *fields = PyTuple_GetItem(sequence, index);
    if (!expect(PyTuple_CheckExact(fields) && PyTuple_Size(fields) == 4, "a part is a tuple of four")) return false;
    part->text = PyTuple_GetItem(fields, 0);
    if (PyList_CheckExact(PyTuple_GetItem(fields, 2))) part->positions = PyTuple_GetItem(fields, 2);
    return read_int(fields, 1, &part->id) && read_int(fields, 3, &part->word) &&
           (part->positions || read_int(fields, 2, &part->start));
}

/* Return the list of the texts to encode, and count the other parts, which are one token each. */
static PyObject *unmatched_texts(PyObject *sequences, size_t *matched) {
    PyObject *texts = PyList_New(0);
    for (Py_ssize_t i = 0, size = PyTuple_Size(sequences); texts && i < size; i++) {
        PyObject *sequence = PyTuple_GetItem(sequences, i);
        for (Py_ssize_t at = 0, parts = count_parts(sequence); texts && at < parts; at++) {
            Part part;
            if (!read_part(sequence, at, &part) || (part.id == UNMATCHED && PyList_Append(texts, part.text) < 0))
                Py_CLEAR(texts);
            *matched += part.id != UNMATCHED;
        }
    }
    return texts;
}

/* Turn an index into the part's text into a position in its source. */
static bool to_source(const Part *part, uint32_t *index) {
    Py_ssize_t position = part->start + (Py_ssize_t)*index;
    if (part->positions) {
        PyObject *item = PyList_GetItem(part->positions, (Py_ssize_t)*index);
        if (!item || ((position = PyLong_AsSsize_t(item)) == -1 && PyErr_Occurred())) return false;
    }
    *index = (uint32_t)position;
    return true;
}

/* The same for the end of a token. As in original_end, a token covers all of a character that became several. */
static bool end_to_source(const Part *part, uint32_t *end) {
    if (!part->positions || !*end) return to_source(part, end);
    uint32_t last = *end - 1;
    if (!to_source(part, &last)) return false;
    for (uint32_t next = *end;; next++) {
        *end = next;
        if (!to_source(part, end)) return false;
        if (*end != last) return true;
    }
}

/* Make the place of the sequence's next piece, which runs from `start` to `end` in the part's text. */
static bool place_piece(Writer *writer, const Part *part, uint32_t start, uint32_t end, Place *place) {
    *place = (Place){start, end, part->word == BY_PIECE ? writer->pieces : (uint32_t)part->word};
    writer->pieces++;
    return to_source(part, &place->start) && end_to_source(part, &place->end);
}

static bool write_matched(Writer *writer, const Part *part) {
    const size_t at = writer->count++;
    const Py_ssize_t length = PyUnicode_GetLength(part->text);
    writer->ids[at] = (uint32_t)part->id;
    return length >= 0 && (!writer->places || place_piece(writer, part, 0, (uint32_t)length, &writer->places[at]));
}

static bool write_encoded(Writer *writer, const Part *part) {
    const Job *job = writer->job;
    const size_t text = writer->next_text++;
    const size_t first = text ? job->id_ends[text - 1] : 0, count = job->id_ends[text] - first, at = writer->count;
    writer->count += count;
    if (count) memcpy(writer->ids + at, job->ids.items + first, count * sizeof *writer->ids);
    if (!writer->places) return true;

    const uint32_t *starts = job->texts[text].starts; /* of the rewritten text's characters */
    Place place = {0, 0, 0};
    uint32_t done = 0;
    for (size_t i = 0; i < count; i++) {
        const uint32_t end = job->ends.items[first + i];
        if (end != done) { /* otherwise this is a further byte of the same character */
            if (!place_piece(writer, part, starts ? starts[done] : done, starts ? original_end(starts, end) : end, &place))
                return false;
            done = end;
        }
        writer->places[at + i] = place;
    }
    return true;
}

/* Write every sequence, and return the list of their ranges. */
static PyObject *write_sequences(Writer *writer, PyObject *sequences) {
    const Py_ssize_t size = PyTuple_Size(sequences);
    PyObject *ranges = PyList_New(size);
    for (Py_ssize_t i = 0; ranges && i < size; i++) {
        PyObject *sequence = PyTuple_GetItem(sequences, i);
        const size_t first = writer->count;
        bool ok = true;
        writer->pieces = 0;
        for (Py_ssize_t at = 0, parts = count_parts(sequence); ok && at < parts; at++) {
            Part part;
            ok = read_part(sequence, at, &part) && (part.id == UNMATCHED ? write_encoded : write_matched)(writer, &part);
        }
        PyObject *range = ok ? shared_span(first, writer->count) : NULL;
        if (!range || PyList_SetItem(ranges, i, range) < 0) Py_CLEAR(ranges);
    }
    return ranges;
}

static PyObject *write_pack(const Job *job, PyObject *sequences, size_t matched) {
    const Py_ssize_t count = (Py_ssize_t)(job->ids.count + matched);
    PyObject *ids = PyBytes_FromStringAndSize(NULL, count * (Py_ssize_t)sizeof(uint32_t));
    if (!ids) return NULL;
    PyObject *places =
        job->wants_spans ? PyBytes_FromStringAndSize(NULL, count * (Py_ssize_t)sizeof(Place)) : Py_NewRef(Py_None);
    PyObject *result = NULL;
    if (places) {
        Writer writer = {job, 0, 0, 0, (uint32_t *)PyBytes_AsString(ids), NULL};
        if (job->wants_spans) writer.places = (Place *)PyBytes_AsString(places);
        PyObject *ranges = write_sequences(&writer, sequences);
        if (ranges) result = PyTuple_Pack(3, ids, places, ranges);
        Py_XDECREF(ranges);
    }
    Py_DECREF(ids);
    Py_XDECREF(places);
    return result;
}

PyObject *pack(PyObject *matcher, PyObject *const *args, Py_ssize_t count) {
    if (!expect(count == 4, "pack(sequences, options, seeds, with_places)")) return NULL;
    Job job = {.wants_spans = args[3] == Py_True};
    size_t matched = 0;
    PyObject *sequences = PySequence_Tuple(args[0]); /* tuples all through, so no other thread can change them */
    PyObject *texts = sequences ? unmatched_texts(sequences, &matched) : NULL;
    bool ok = texts && job_read_options(&job, args[1]) && job_read_batch(&job, texts, args[2]) &&
              job_encode(&job, &((Matcher *)matcher)->engine);
    PyObject *result = ok ? write_pack(&job, sequences, matched) : NULL;
    job_free(&job);
    Py_XDECREF(texts);
    Py_XDECREF(sequences);
    return result;
}
