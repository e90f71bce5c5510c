// Attribute keys, the attributes of objects, and their names.
#include "core/attributes.h"

/// The callbacks of all kinds have the signatures of a communicator's, in Wasm.
struct keyval {
    struct object object;
    enum kind kind;
    MPI_Comm_copy_attr_function *copy;
    MPI_Comm_delete_attr_function *delete;
    void *state;
    /// Its attributes, and the user's handle until that is `freed`.
    uint32_t references;
    bool freed;
    bool is_fortran;
};

static int find_keyval(enum kind kind, int key, struct keyval **keyval) {
    bool predefined = (key >= MPI_TAG_UB && key <= MPI_UNIVERSE_SIZE) ||
                      (key >= MPI_WIN_BASE && key <= MPI_WIN_MODEL) || key == MPIX_HETEROGENEOUS;
    TRY(REQUIRE(!predefined, MPI_ERR_KEYVAL, "key %d is predefined: it can only be read, on its own kind of object", key));
    if (!(*keyval = lookup(KEYVAL, key))) return wasmpi_not_found(KEYVAL, key);
    return REQUIRE((*keyval)->kind == kind, MPI_ERR_KEYVAL, "key %d was made for a %s, not a %s", key,
                   wasmpi_noun((*keyval)->kind), wasmpi_noun(kind));
}

static void release(struct keyval *keyval) {
    if (--keyval->references) return;
    if (keyval->is_fortran) free(keyval->state);
    wasmpi_forget(KEYVAL, &keyval->object);
}

int wasmpi_create_keyval(enum kind kind, void *copy, void *delete, int *key, void *state) {
    TRY(RUNNING() ?: PRESENT(key));
    struct keyval *keyval = wasmpi_register_new(KEYVAL, sizeof *keyval);
    *keyval = (struct keyval){keyval->object, kind, copy, delete, state, .references = 1};
    *key = keyval->object.handle;
    return MPI_SUCCESS;
}

void wasmpi_give_keyval_to_fortran(int key) { ((struct keyval *)lookup(KEYVAL, key))->is_fortran = true; }

int wasmpi_free_keyval(enum kind kind, int *key) {
    struct keyval *keyval;
    TRY(PRESENT(key) ?: find_keyval(kind, *key, &keyval));
    // A delete callback that frees its own key does so once for each attribute.
    if (!keyval->freed) {
        keyval->freed = true;
        release(keyval);
    }
    *key = MPI_KEYVAL_INVALID;
    return MPI_SUCCESS;
}

static struct attribute **link_to(struct object *object, const struct keyval *keyval) {
    struct attribute **link = &object->attributes;
    while (*link && (*link)->keyval != keyval) link = &(*link)->next;
    return link;
}

struct attribute *wasmpi_attribute(struct object *object, int key) { return *link_to(object, lookup(KEYVAL, key)); }

static void *seen_from_c(const struct attribute *attribute) {
    return attribute->is_integer ? (void *)&attribute->value : attribute->value;
}

static void *seen_by_callbacks(const struct attribute *attribute) {
    return attribute->keyval->is_fortran ? attribute->value : seen_from_c(attribute);
}

static void insert(struct attribute **link, struct keyval *keyval, void *value, bool is_integer) {
    struct attribute *attribute = wasmpi_allocate(sizeof *attribute);
    *attribute = (struct attribute){*link, keyval, value, is_integer};
    *link = attribute;
    keyval->references++;
}

static void unlink_attribute(struct attribute **link) {
    struct attribute *attribute = *link;
    *link = attribute->next;
    release(attribute->keyval);
    free(attribute);
}

static int callback_result(const char *which, int key, int code) {
    return REQUIRE(!code, code, "the %s callback of attribute key %d returned %d", which, key, code);
}

/// Deletes the attribute of `keyval`, if there is one, unless its callback fails.
static int delete(struct object *object, struct keyval *keyval) {
    const struct attribute *attribute = *link_to(object, keyval);
    if (!attribute) return MPI_SUCCESS;
    int key = keyval->object.handle;
    if (keyval->delete)
        TRY(callback_result("delete", key, keyval->delete(POINTER(object->handle), key, seen_by_callbacks(attribute), keyval->state)));
    // The callback may have changed the list.
    struct attribute **link = link_to(object, keyval);
    if (*link) unlink_attribute(link);
    return MPI_SUCCESS;
}

int wasmpi_set_attribute(enum kind kind, struct object *object, int key, void *value) {
    struct keyval *keyval;
    TRY(find_keyval(kind, key, &keyval));
    keyval->references++;
    int error = delete(object, keyval);
    if (!error) insert(&object->attributes, keyval, value, false);
    release(keyval);
    return error;
}

int wasmpi_get_attribute(enum kind kind, struct object *object, int key, void *predefined, void *value, int *flag) {
    TRY(PRESENT(value) ?: PRESENT(flag));
    const struct attribute *attribute = &(struct attribute){.value = predefined};
    if (!predefined) {
        struct keyval *keyval;
        TRY(find_keyval(kind, key, &keyval));
        attribute = *link_to(object, keyval);
    }
    *flag = attribute != NULL;
    if (attribute) *(void **)value = seen_from_c(attribute);
    return MPI_SUCCESS;
}

int wasmpi_delete_attribute(enum kind kind, struct object *object, int key) {
    struct keyval *keyval;
    return find_keyval(kind, key, &keyval) ?: delete(object, keyval);
}

int wasmpi_delete_attributes(struct object *object) {
    while (object->attributes) TRY(delete(object, object->attributes->keyval));
    return MPI_SUCCESS;
}

int wasmpi_copy_attributes(const struct object *original, struct object *duplicate) {
    struct attribute **end = &duplicate->attributes;
    for (const struct attribute *attribute = original->attributes; attribute; attribute = attribute->next) {
        struct keyval *keyval = attribute->keyval;
        void *given = seen_by_callbacks(attribute), *value = given;
        int key = keyval->object.handle, keep = keyval->copy == MPI_COMM_DUP_FN, code = MPI_SUCCESS;
        if (keyval->copy && !keep)
            code = keyval->copy(POINTER(original->handle), key, keyval->state, given, &value, &keep);
        if (code) {
            while (wasmpi_delete_attributes(duplicate)) unlink_attribute(&duplicate->attributes);
            return callback_result("copy", key, code);
        }
        if (!keep) continue;
        if (value == given) insert(end, keyval, attribute->value, attribute->is_integer);
        else insert(end, keyval, value, keyval->is_fortran);
        end = &(*end)->next;
    }
    return MPI_SUCCESS;
}

int wasmpi_set_name(struct object *object, const char *name) {
    TRY(PRESENT(name));
    size_t length = strnlen(name, MPI_MAX_OBJECT_NAME - 1);
    while (length && name[length - 1] == ' ') length--;
    free(object->name);
    object->name = wasmpi_copy_text(name, length);
    return MPI_SUCCESS;
}

int wasmpi_get_name(const struct object *object, const char *initial, char *name, int *length) {
    return PRESENT(name) ?: PRESENT(length)
        ?: STORE(length, wasmpi_put_text(name, MPI_MAX_OBJECT_NAME, object->name ?: initial));
}
