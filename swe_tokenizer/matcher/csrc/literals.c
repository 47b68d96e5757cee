/* Encoding JSON string literals straight from a file's bytes. PythonMatcher.encode_literals does the same in Python.
 *
 * Making a Python string of each document takes longer than matching it. This only has to be right about what it
 * accepts: whatever it refuses is read again by the ordinary reader, which says what is wrong. */
#include <string.h>

#include "batches.h"

#define INVALID UINT32_MAX

typedef struct {
    const unsigned char *at, *end; /* `end` is at the closing quote */
} Reader;

static bool is_surrogate(uint32_t c) { return c >= 0xD800 && c <= 0xDFFF; }

/* Read a character of `size` bytes of UTF-8, which must not be one that fewer bytes could have held. */
static inline uint32_t read_utf8(Reader *reader, int size, uint32_t least) {
    if (reader->end - reader->at < size) return INVALID;
    uint32_t c = reader->at[0] & 0x7Fu >> size, all_tails = 0;
    for (int i = 1; i < size; i++) {
        const uint32_t tail = reader->at[i] ^ 0x80u;
        all_tails |= tail;
        c = c << 6 | tail;
    }
    reader->at += size;
    return all_tails > 0x3F || c < least || c >= CODE_POINTS || is_surrogate(c) ? INVALID : c;
}

/* Read \uXXXX. */
static uint32_t read_utf16_unit(Reader *reader) {
    if (reader->end - reader->at < 6 || memcmp(reader->at, "\\u", 2)) return INVALID;
    uint32_t unit = 0, is_hex = 1;
    for (int i = 2; i < 6; i++) {
        const uint32_t digit = reader->at[i];
        is_hex &= (digit - '0' < 10) | ((digit | 0x20) - 'a' < 6);
        unit = unit << 4 | ((digit & 0xF) + 9 * (digit >> 6)); /* 'A' is 0x41, and 'a' is 0x61 */
    }
    reader->at += 6;
    return is_hex ? unit : INVALID;
}

static uint32_t read_escape(Reader *reader) {
    static const char letters[] = "n\"\\/trbf", meanings[] = "\n\"\\/\t\r\b\f";
    if (reader->end - reader->at < 2) return INVALID;
    if (reader->at[1] != 'u') {
        const char *letter = memchr(letters, reader->at[1], sizeof letters - 1);
        reader->at += 2;
        return letter ? (uint32_t)meanings[letter - letters] : INVALID;
    }
    const uint32_t first = read_utf16_unit(reader);
    if (!is_surrogate(first)) return first;
    const uint32_t high = first - 0xD800, low = read_utf16_unit(reader) - 0xDC00;
    return high < 0x400 && low < 0x400 ? 0x10000 + (high << 10 | low) : INVALID;
}

static inline uint32_t read_character(Reader *reader) {
    const uint32_t byte = *reader->at;
    if (byte >> 4 == 0xE) return read_utf8(reader, 3, 0x800);
    if (byte >> 5 == 0x6) return read_utf8(reader, 2, 0x80);
    if (byte >> 3 == 0x1E) return read_utf8(reader, 4, 0x10000);
    if (byte == '\\') return read_escape(reader);
    reader->at++;
    return byte < ' ' || byte == '"' || byte > 0x7F ? INVALID : byte;
}

/* Kana and kanji come in runs, and have three bytes of which the first is E1 to EC. All such characters are valid. */
static inline uint32_t *read_japanese(Reader *reader, uint32_t *out) {
    const unsigned char *at = reader->at;
    /* The closing quote stops the tests before they can read past it. */
    for (; at[0] - 0xE1u < 12 && at[1] - 0x80u < 0x40 && at[2] - 0x80u < 0x40; at += 3) {
        *out++ = (at[0] - 0xE0u) << 12 | (at[1] - 0x80u) << 6 | (at[2] - 0x80u);
    }
    reader->at = at;
    return out;
}

/* `text` has room for a character for each byte. */
static bool read_literal(const unsigned char *bytes, size_t size, Text *text) {
    if (size < 2 || size >= MAX_TEXT || bytes[0] != '"' || bytes[size - 1] != '"') return false;
    Reader reader = {bytes + 1, bytes + size - 1};
    uint32_t *out = text->chars;
    while (reader.at < reader.end) {
        if ((*out++ = read_character(&reader)) == INVALID) return false;
        out = read_japanese(&reader, out);
    }
    *out = END_OF_TEXT;
    text->length = (size_t)(out - text->chars);
    return true;
}

/* Documents are encoded one by one, so that their characters stay in the processor's cache. */
typedef struct {
    const Engine *engine;
    Options options;
    uint32_t end_id;
    Vector chars; /* of the present document */
    Vector ids, sizes;
} Documents;

/* Returns false when memory runs out. */
static bool add_text(Documents *documents, Text *text) {
    const Engine *engine = documents->engine;
    Vector *ids = &documents->ids, *sizes = &documents->sizes;
    const size_t characters = text->length, first_id = ids->count;
    if (engine->rewrites && engine_rewrite(engine, text) != OK) return false;
    if (engine_split(engine, text, documents->options, ids, NULL) != OK) return false;
    return vector_push(ids, documents->end_id) && vector_push(sizes, (uint32_t)(ids->count - first_id)) &&
           vector_push(sizes, (uint32_t)characters);
}

static bool add_literal(Documents *documents, PyObject *literal) {
    Py_buffer view;
    if (PyObject_GetBuffer(literal, &view, PyBUF_SIMPLE) < 0) return false;
    const bool has_room = vector_reserve(&documents->chars, (size_t)view.len);
    Text text = {documents->chars.items, NULL, 0};
    const bool is_refused = has_room && !read_literal(view.buf, (size_t)view.len, &text);
    PyBuffer_Release(&view);
    if (is_refused) PyErr_SetString(PyExc_ValueError, "not a JSON string of valid text");
    else if (!has_room || !add_text(documents, &text)) PyErr_NoMemory();
    return !PyErr_Occurred();
}

static PyObject *bytes_of(Vector vector) {
    return PyBytes_FromStringAndSize((char *)vector.items, (Py_ssize_t)(vector.count * sizeof *vector.items));
}

PyObject *encode_literals(PyObject *matcher, PyObject *args) {
    PyObject *sequence;
    int controls;
    unsigned int end_id;
    if (!PyArg_ParseTuple(args, "OpI", &sequence, &controls, &end_id)) return NULL;
    Documents documents = {.engine = &((Matcher *)matcher)->engine, .options.controls = controls, .end_id = end_id};
    PyObject *literals = PySequence_Tuple(sequence);
    bool ok = literals != NULL;
    for (Py_ssize_t i = 0, count = ok ? PyTuple_Size(literals) : 0; ok && i < count; i++)
        ok = add_literal(&documents, PyTuple_GetItem(literals, i));
    PyObject *result = ok ? Py_BuildValue("NN", bytes_of(documents.ids), bytes_of(documents.sizes)) : NULL;
    Py_XDECREF(literals);
    free(documents.chars.items);
    free(documents.ids.items);
    free(documents.sizes.items);
    return result;
}
