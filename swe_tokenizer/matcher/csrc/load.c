/* Copying the tables that Python built into the engine's own memory, checking all that the engine relies on. */
#include "matcher.h"

#include <string.h>

static bool refuse(const char *problem) {
    if (!PyErr_Occurred()) PyErr_Format(PyExc_ValueError, "bad matcher tables: %s", problem);
    return false;
}

static bool or_no_memory(bool allocated) {
    if (!allocated) PyErr_NoMemory();
    return allocated;
}

/* Return the length of a string of `least` to `most` characters, now in `chars`, or 0. */
static size_t read_key(PyObject *string, uint32_t *chars, Py_ssize_t least, Py_ssize_t most) {
    Py_ssize_t length = PyUnicode_GetLength(string);
    if (length < least || length > most || !PyUnicode_AsUCS4(string, chars, most, 0)) return refuse("a string's length");
    return (size_t)length;
}

static bool read_number(PyObject *number, size_t limit, uint32_t *value) {
    size_t found = PyLong_AsSize_t(number);
    *value = (uint32_t)found;
    return found < limit || refuse("a number out of range");
}

/* Read a tuple of (first, last) or, if `id_limit` is not 0, of (first, last, id). */
static bool read_ranges(PyObject *tuple, size_t id_limit, Ranges *ranges) {
    if (PyTuple_Size(tuple) > MAX_RANGES) return refuse("too many ranges");
    for (ranges->count = 0; (Py_ssize_t)ranges->count < PyTuple_Size(tuple); ranges->count++) {
        PyObject *item = PyTuple_GetItem(tuple, (Py_ssize_t)ranges->count);
        Range *range = &ranges->items[ranges->count];
        if (PyTuple_Size(item) != (id_limit ? 3 : 2)) return refuse("a range's shape");
        if (!read_number(PyTuple_GetItem(item, 0), CODE_POINTS, &range->first) ||
            !read_number(PyTuple_GetItem(item, 1), CODE_POINTS, &range->last) ||
            (id_limit && !read_number(PyTuple_GetItem(item, 2), id_limit, &range->id)))
            return false;
    }
    return true;
}

static bool finish(TrieDraft *draft, Trie *trie, bool complete) {
    complete = complete && or_no_memory(trie_finish(draft, trie));
    trie_free_draft(draft);
    return complete;
}

static bool load_compositions(Pass *pass, PyObject *compositions) {
    TrieDraft draft = {0};
    PyObject *key, *value;
    bool ok = true;
    for (Py_ssize_t at = 0; ok && PyDict_Next(compositions, &at, &key, &value);) {
        uint32_t pair[2], composed;
        ok = read_key(key, pair, 2, 2) && read_key(value, &composed, 1, 1) &&
             or_no_memory(trie_add(&draft, pair, 2, composed + 1));
        if (ok) pass->chars[pair[1]] |= MAY_COMPOSE;
    }
    return finish(&draft, &pass->compositions, ok);
}

static bool load_keys(Pass *pass, PyObject *keys) {
    TrieDraft draft = {0};
    PyObject *key, *value;
    bool ok = or_no_memory((pass->key_list = calloc((size_t)PyDict_Size(keys) + 1, sizeof(Key))) != NULL);
    for (Py_ssize_t at = 0; ok && PyDict_Next(keys, &at, &key, &value);) {
        uint32_t chars[MAX_KEY];
        Key *entry = &pass->key_list[pass->key_count++];
        entry->length = (uint32_t)read_key(key, chars, 1, MAX_KEY);
        ok = entry->length && read_key(value, &entry->replacement, 1, 1) &&
             or_no_memory(trie_add(&draft, chars, entry->length, pass->key_count));
        if (ok) pass->chars[chars[0]] |= STARTS_KEY;
    }
    return finish(&draft, &pass->keys, ok);
}

static bool load_replacements(Pass *pass, PyObject *chars) {
    TrieDraft draft = {0};
    PyObject *key, *value;
    bool ok = true;
    for (Py_ssize_t at = 0; ok && PyDict_Next(chars, &at, &key, &value);) {
        uint32_t from, to[MAX_KEY];
        const size_t length = read_key(key, &from, 1, 1) ? read_key(value, to, 1, MAX_KEY) : 0;
        ok = length > 0;
        if (length == 1) {
            /* A replaced character takes the flags of its replacement, since the later steps see only that. */
            pass->chars[from] = (pass->chars[*to] & ~CHAR_BITS & ~EXPANDS) | (from ^ *to);
        } else if (ok) {
            Vector *expanded = &pass->expanded;
            ok = or_no_memory(trie_add(&draft, &from, 1, (uint32_t)expanded->count + 1) &&
                              vector_push(expanded, (uint32_t)length));
            for (size_t i = 0; ok && i < length; i++) ok = or_no_memory(vector_push(expanded, to[i]));
            pass->chars[from] |= EXPANDS;
        }
    }
    return finish(&draft, &pass->expansions, ok);
}

static bool load_pass(Pass *pass, PyObject *rewrites) {
    PyObject *chars, *compositions, *selectors, *bases, *keys;
    Ranges selector_ranges;
    int in_order, composes_again, finds_controls;
    if (!PyTuple_Check(rewrites)) return refuse("a pass");
    if (!PyArg_ParseTuple(rewrites, "O!O!O!O!O!ppp", &PyDict_Type, &chars, &PyDict_Type, &compositions, &PyTuple_Type,
                          &selectors, &PyTuple_Type, &bases, &PyDict_Type, &keys, &in_order, &composes_again,
                          &finds_controls) ||
        !or_no_memory((pass->chars = calloc(CODE_POINTS, sizeof *pass->chars)) != NULL) ||
        !load_compositions(pass, compositions) || !load_keys(pass, keys) ||
        !read_ranges(selectors, 0, &selector_ranges) || !read_ranges(bases, 0, &pass->selector_bases))
        return false;
    pass->keys_in_order = in_order;
    pass->composes_again = composes_again;
    pass->finds_controls = finds_controls;
    for (size_t i = 0; i < selector_ranges.count; i++) {
        for (uint32_t c = selector_ranges.items[i].first; c <= selector_ranges.items[i].last; c++)
            pass->chars[c] |= IS_SELECTOR;
    }
    if (!load_replacements(pass, chars)) return false;
    if (pass->chars['\r']) pass->chars['\r'] |= IS_CR;
    for (uint32_t c = 0xD800; c <= 0xDFFF; c++) pass->chars[c] |= IS_SURROGATE;
    return true;
}

static bool load_passes(Engine *engine, PyObject *passes) {
    if (PyTuple_Size(passes) > MAX_PASSES) return refuse("too many passes");
    engine->pass_count = (size_t)PyTuple_Size(passes);
    for (size_t i = 0; i < engine->pass_count; i++) {
        if (!load_pass(&engine->passes[i], PyTuple_GetItem(passes, (Py_ssize_t)i))) return false;
    }
    return true;
}

typedef struct {
    const uint32_t *chars;
    uint32_t length, id;
} Piece;

typedef struct {
    Piece *items;
    size_t count;
    uint32_t *free_text; /* where the next piece's characters go */
} PieceList;

/* Add to `list` the pieces of at most `max_piece` characters that are not in the set `skipped`. */
static bool list_pieces(const Matcher *matcher, PyObject *pieces, PyObject *skipped, size_t max_piece,
                        PieceList *list) {
    PyObject *key, *value;
    for (Py_ssize_t at = 0; PyDict_Next(pieces, &at, &key, &value);) {
        uint32_t id;
        size_t length = read_key(key, list->free_text, 1, MAX_KEY);
        if (!length || !read_number(value, matcher->size, &id)) return false;
        int is_skipped = PySet_Contains(skipped, key);
        if (is_skipped < 0) return false;
        if (is_skipped || length > max_piece) continue;
        list->items[list->count++] = (Piece){list->free_text, (uint32_t)length, id};
        list->free_text += length;
    }
    return true;
}

/* Add the first spelling of each id, or else the others. This is much quicker apart from reading Python's strings,
 * because the processor can then wait for several pieces' memory at once. */
static bool add_pieces(TrieDraft *draft, const PieceList *list, bool first_spellings) {
    for (size_t i = 0; i < list->count; i++) {
        const Piece piece = list->items[i];
        const bool is_first = !i || list->items[i - 1].id != piece.id;
        if (is_first != first_spellings) continue;
        if (!or_no_memory(trie_add(draft, piece.chars, piece.length, piece.id + 1))) return false;
    }
    return true;
}

/* The tags must have been loaded. */
static bool load_pieces(Matcher *matcher, PyObject *pieces, PyObject *not_pieces, PyObject *markers,
                        size_t max_piece) {
    Engine *engine = &matcher->engine;
    TrieDraft draft = {0};
    size_t count = (size_t)(PyDict_Size(pieces) + PyDict_Size(markers));
    uint32_t *text = calloc(count + MAX_KEY, max_piece * sizeof *text); /* with room to read a piece that is too long */
    PieceList list = {calloc(count + 1, sizeof(Piece)), 0, text};
    bool ok = or_no_memory(text && list.items && trie_reserve(&draft, count + count / 8)) &&
              list_pieces(matcher, pieces, not_pieces, max_piece, &list) &&
              list_pieces(matcher, markers, not_pieces, max_piece, &list);
    ok = ok && add_pieces(&draft, &list, true);
    const uint32_t common_nodes = draft.count;
    ok = ok && add_pieces(&draft, &list, false);
    free(list.items);
    free(text);
    ok = ok && or_no_memory(machine_build(&engine->machine, &draft, common_nodes, &engine->tags, engine->longest_wins));
    if (!finish(&draft, &engine->pieces, ok)) return false;
    uint32_t root = engine->pieces.root.children;
    for (size_t at = 0; root && at <= UINT32_MAX >> (root & 31); at++) {
        Slot slot = engine->pieces.slots[(root >> 5) + at];
        if (!slot.label) continue;
        engine->first[slot.label - 1].value |= slot.node.value;
        engine->first[slot.label - 1].children = slot.node.children;
    }
    return true;
}

static bool add_tags(Matcher *matcher, TrieDraft *draft, PyObject *tags, uint32_t flag) {
    PyObject *key, *value;
    for (Py_ssize_t at = 0; PyDict_Next(tags, &at, &key, &value);) {
        uint32_t chars[MAX_KEY], id;
        size_t length = read_key(key, chars, 1, MAX_KEY);
        if (!length || !read_number(value, matcher->size, &id) ||
            !or_no_memory(trie_add(draft, chars, length, (id + 1) | flag)))
            return false;
        matcher->engine.first[chars[0]].value |= STARTS_TAG;
    }
    return true;
}

static bool load_tags(Matcher *matcher, PyObject *tags, PyObject *controls) {
    TrieDraft draft = {0};
    bool ok = add_tags(matcher, &draft, tags, 0) && add_tags(matcher, &draft, controls, IS_CONTROL);
    return finish(&draft, &matcher->engine.tags, ok);
}

static bool load_decoded(Matcher *matcher, PyObject *decoded) {
    size_t size = (size_t)PyList_Size(decoded);
    if (size >= STARTS_TAG - 1) return refuse("too many ids");
    matcher->integers = calloc(size + 1, sizeof *matcher->integers);
    matcher->decoded_at = calloc(size + 1, sizeof *matcher->decoded_at);
    if (!or_no_memory(matcher->integers && matcher->decoded_at)) return false;
    matcher->size = size;
    for (size_t id = 0; id < size; id++) {
        Py_ssize_t length = PyBytes_Size(PyList_GetItem(decoded, (Py_ssize_t)id));
        if (length < 0 || !(matcher->integers[id] = PyLong_FromSize_t(id))) return false;
        matcher->decoded_at[id + 1] = matcher->decoded_at[id] + (size_t)length;
    }
    if (!or_no_memory((matcher->decoded = calloc(matcher->decoded_at[size] + COPY_WIDTH, 1)) != NULL)) return false;
    for (size_t id = 0; id < size; id++) {
        size_t at = matcher->decoded_at[id];
        memcpy(matcher->decoded + at, PyBytes_AsString(PyList_GetItem(decoded, (Py_ssize_t)id)),
               matcher->decoded_at[id + 1] - at);
    }
    return true;
}

bool matcher_load(Matcher *matcher, PyObject *tables) {
    Engine *engine = &matcher->engine;
    PyObject *passes, *pieces, *not_pieces, *markers, *tags, *controls, *fallbacks, *byte_ids, *decoded;
    int max_piece, longest_wins, tags_end_pieces;
    if (!PyArg_ParseTuple(tables, "O!O!O!O!ipO!O!pO!O!O!", &PyTuple_Type, &passes, &PyDict_Type, &pieces,
                          &PyFrozenSet_Type, &not_pieces, &PyDict_Type, &markers, &max_piece, &longest_wins,
                          &PyDict_Type, &tags, &PyDict_Type, &controls, &tags_end_pieces, &PyTuple_Type, &fallbacks,
                          &PyList_Type, &byte_ids, &PyList_Type, &decoded))
        return false;
    if (max_piece < 1 || max_piece > MAX_KEY) return refuse("max_piece");
    engine->longest_wins = longest_wins;
    engine->tags_end_pieces = tags_end_pieces;
    engine->first = calloc(END_OF_TEXT + 1, sizeof *engine->first);
    if (!or_no_memory(engine->first != NULL) || !load_decoded(matcher, decoded) || !load_passes(engine, passes) ||
        !load_tags(matcher, tags, controls) ||
        !load_pieces(matcher, pieces, not_pieces, markers, (size_t)max_piece))
        return false;
    if (PyList_Size(byte_ids) != 255) return refuse("byte_ids");
    for (Py_ssize_t value = 0; value < 255; value++) {
        if (!read_number(PyList_GetItem(byte_ids, value), matcher->size, &engine->byte_ids[value])) return false;
    }
    return read_ranges(fallbacks, matcher->size, &engine->fallbacks);
}

void matcher_clear(Matcher *matcher) {
    Engine *engine = &matcher->engine;
    for (Pass *pass = engine->passes; pass < engine->passes + engine->pass_count; pass++) {
        free(pass->chars);
        free(pass->expansions.slots);
        free(pass->expanded.items);
        free(pass->compositions.slots);
        free(pass->keys.slots);
        free(pass->key_list);
    }
    free(engine->first);
    free(engine->pieces.slots);
    free(engine->tags.slots);
    machine_free(&engine->machine);
    for (size_t id = 0; id < matcher->size; id++) Py_XDECREF(matcher->integers[id]);
    free(matcher->integers);
    free(matcher->decoded);
    free(matcher->decoded_at);
}
