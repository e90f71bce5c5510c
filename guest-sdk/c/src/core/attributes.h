// Attributes and names, for any kind of object that has them.
#pragma once

#include "core/objects.h"

int wasmpi_create_keyval(enum kind kind, void *copy, void *delete, int *key, void *state);
int wasmpi_free_keyval(enum kind kind, int *key);

/// Marks a key as Fortran's: its callbacks take and give integers, and it owns its state.
void wasmpi_give_keyval_to_fortran(int key);

/// The attribute that `key` has on `object`, or null.
struct attribute *wasmpi_attribute(struct object *object, int key);

int wasmpi_set_attribute(enum kind kind, struct object *object, int key, void *value);
int wasmpi_delete_attribute(enum kind kind, struct object *object, int key);

/// `predefined` is the value of `key` if the kind defines that key itself, and otherwise null.
int wasmpi_get_attribute(enum kind kind, struct object *object, int key, void *predefined, void *value, int *flag);

/// Runs the copy callbacks for a duplicate. On failure, the duplicate keeps no attribute.
int wasmpi_copy_attributes(const struct object *original, struct object *duplicate);

/// Runs the delete callbacks, newest attribute first, up to the first that fails.
int wasmpi_delete_attributes(struct object *object);

int wasmpi_set_name(struct object *object, const char *name);

/// `initial` is the name until the user sets one.
int wasmpi_get_name(const struct object *object, const char *initial, char *name, int *length);

/// Defines the five attribute calls of one kind, under the given names. `find(handle, &record)`
/// gives the Record, and `predefined(record, key)` the value of a key that the kind defines.
#define NAMED_ATTRIBUTE_CALLS(Kind, Handle, Record, find, predefined, Create, Free, Set, Get, Delete) \
    API(Create, MPI_##Kind##_copy_attr_function *copy, MPI_##Kind##_delete_attr_function *delete,    \
        int *key, void *state) {                                                                     \
        return RAISE(UNOWNED, wasmpi_create_keyval(KIND_OF((Handle)0), copy, delete, key, state));   \
    }                                                                                                \
    API(Free, int *key) { return RAISE(UNOWNED, wasmpi_free_keyval(KIND_OF((Handle)0), key)); }      \
    API(Set, Handle handle, int key, void *value) {                                                  \
        Record *record;                                                                              \
        return RAISE(handle, find(handle, &record)                                                   \
            ?: wasmpi_set_attribute(KIND_OF(handle), &record->object, key, value));                  \
    }                                                                                                \
    API(Get, Handle handle, int key, void *value, int *flag) {                                       \
        Record *record;                                                                              \
        return RAISE(handle, find(handle, &record)                                                   \
            ?: wasmpi_get_attribute(KIND_OF(handle), &record->object, key, predefined(record, key), value, flag)); \
    }                                                                                                \
    API(Delete, Handle handle, int key) {                                                            \
        Record *record;                                                                              \
        return RAISE(handle, find(handle, &record)                                                   \
            ?: wasmpi_delete_attribute(KIND_OF(handle), &record->object, key));                      \
    }

#define ATTRIBUTE_CALLS(Kind, Handle, Record, find, predefined)                                     \
    NAMED_ATTRIBUTE_CALLS(Kind, Handle, Record, find, predefined, Kind##_create_keyval,             \
                          Kind##_free_keyval, Kind##_set_attr, Kind##_get_attr, Kind##_delete_attr)
