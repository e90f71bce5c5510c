// Info objects. They work at any time, also before MPI_Init.
#include "core/info.h"

#include <stdio.h>

static struct hint **link_to(struct object *object, const char *key) {
    struct hint **link = &object->hints;
    while (*link && strcmp((*link)->key, key)) link = &(*link)->next;
    return link;
}

const char *wasmpi_hint(const struct hint *pairs, const char *key) {
    while (pairs && strcmp(pairs->key, key)) pairs = pairs->next;
    return pairs ? pairs->value : NULL;
}

static struct hint *new_hint(const char *key, const char *value) {
    size_t key_size = strlen(key) + 1;
    struct hint *hint = wasmpi_allocate(sizeof *hint + key_size + strlen(value) + 1);
    strcpy(hint->key, key);
    hint->value = strcpy(hint->key + key_size, value);
    return hint;
}

void wasmpi_set_hint(struct object *object, const char *key, const char *value) {
    struct hint **link = link_to(object, key), *old = *link;
    *link = new_hint(key, value);
    if (old) (*link)->next = old->next;
    free(old);
}

void wasmpi_set_number_hint(struct object *object, const char *key, long long value) {
    char text[24];
    snprintf(text, sizeof text, "%lld", value);
    wasmpi_set_hint(object, key, text);
}

struct object *wasmpi_new_info(const struct hint *pairs, MPI_Info *info) {
    struct object *object = wasmpi_register_new(INFO, sizeof *object);
    for (struct hint **link = &object->hints; pairs; pairs = pairs->next, link = &(*link)->next)
        *link = new_hint(pairs->key, pairs->value);
    *info = POINTER(object->handle);
    return object;
}

imports_list_tuple2_string_string_t wasmpi_host_info(const struct hint *pairs) {
    imports_list_tuple2_string_string_t info = {0};
    for (const struct hint *pair = pairs; pair; pair = pair->next) info.len++;
    if (info.len) info.ptr = ADDRESS(wasmpi_allocate((uint64_t)info.len * sizeof *info.item));
    for (size_t i = 0; pairs; pairs = pairs->next, i++)
        ITEMS(info)[i] = (imports_tuple2_string_string_t){wasmpi_host_text(pairs->key), wasmpi_host_text(pairs->value)};
    return info;
}

void wasmpi_keep_hints(struct object *object, const struct known_hint *known, const struct hint *pairs) {
    for (; known->key; known++) {
        const char *value = wasmpi_hint(pairs, known->key);
        if (value && !known->fixed) wasmpi_set_hint(object, known->key, value);
    }
}

void wasmpi_report_hints(const struct object *object, const struct known_hint *known, MPI_Info *info) {
    struct object *report = wasmpi_new_info(NULL, info);
    for (; known->key; known++) {
        const char *value = wasmpi_hint(object->hints, known->key) ?: known->initial;
        if (value) wasmpi_set_hint(report, known->key, value);
    }
}

static void describe_environment(struct object *object) {
    RETURNED(wasmpi_mpi_job_identity, identity);
    wasmpi_mpi_job_identify(&identity);
    char *host = wasmpi_guest_text(identity.processor);
    wasmpi_set_number_hint(object, "maxprocs", identity.size);
    wasmpi_set_hint(object, "host", host);
    wasmpi_set_hint(object, "arch", ARCHITECTURE);
    wasmpi_set_hint(object, "mpi_initial_errhandler", "mpi_errors_are_fatal");
    wasmpi_set_hint(object, "mpi_memory_alloc_kinds", MEMORY_KINDS);
    free(host);
}

static int find_info(MPI_Info info, struct object **object) {
    if (info == MPI_INFO_ENV && !lookup(INFO, ID(info)))
        describe_environment(wasmpi_register(INFO, ID(info), sizeof **object));
    return FIND(info, object);
}

int wasmpi_read_info(MPI_Info info, const struct hint **pairs) {
    struct object *object = NULL;
    if (info != MPI_INFO_NULL) TRY(find_info(info, &object));
    if (pairs) *pairs = object ? object->hints : NULL;
    return MPI_SUCCESS;
}

static int check_key(const char *key) {
    return REQUIRE(key, MPI_ERR_INFO_KEY, "the key is a null pointer")
        ?: REQUIRE(*key && strlen(key) < MPI_MAX_INFO_KEY, MPI_ERR_INFO_KEY,
                   "the key has %zu characters, and must have 1 to %d", strlen(key), MPI_MAX_INFO_KEY - 1);
}

/// Gives the value of `key`, or null, and sets `*flag` to whether there is one.
static int find_value(MPI_Info info, const char *key, const char **value, int *flag) {
    struct object *object;
    TRY(find_info(info, &object) ?: check_key(key) ?: PRESENT(flag));
    *value = wasmpi_hint(object->hints, key);
    *flag = *value != NULL;
    return MPI_SUCCESS;
}

API(Info_create, MPI_Info *info) {
    CHECK(UNOWNED, PRESENT(info));
    wasmpi_new_info(NULL, info);
    return MPI_SUCCESS;
}

API(Info_create_env, int argc, char *argv[], MPI_Info *info) {
    CHECK(UNOWNED, ARRAY(argv, argc) ?: PRESENT(info));
    struct object *object = wasmpi_new_info(NULL, info);
    describe_environment(object);
    if (argc > 0) wasmpi_set_hint(object, "command", argv[0]);
    if (argc > 1) {
        char joined[MPI_MAX_INFO_VAL] = "";
        for (int i = 1; i < argc; i++) {
            size_t used = strlen(joined);
            snprintf(joined + used, sizeof joined - used, "%s%s", i > 1 ? " " : "", argv[i]);
        }
        wasmpi_set_hint(object, "argv", joined);
    }
    return MPI_SUCCESS;
}

API(Info_dup, MPI_Info info, MPI_Info *copy) {
    struct object *object;
    CHECK(UNOWNED, find_info(info, &object) ?: PRESENT(copy));
    wasmpi_new_info(object->hints, copy);
    return MPI_SUCCESS;
}

API(Info_free, MPI_Info *info) {
    struct object *object;
    CHECK(UNOWNED, PRESENT(info)
        ?: REQUIRE(*info != MPI_INFO_ENV, MPI_ERR_INFO, "MPI_INFO_ENV is predefined and cannot be freed")
        ?: find_info(*info, &object));
    wasmpi_forget(INFO, object);
    *info = MPI_INFO_NULL;
    return MPI_SUCCESS;
}

API(Info_set, MPI_Info info, const char *key, const char *value) {
    struct object *object;
    CHECK(UNOWNED, find_info(info, &object) ?: check_key(key)
        ?: REQUIRE(value, MPI_ERR_INFO_VALUE, "the value is a null pointer")
        ?: REQUIRE(strlen(value) <= MPI_MAX_INFO_VAL, MPI_ERR_INFO_VALUE,
                   "the value has %zu characters, and may have %d", strlen(value), MPI_MAX_INFO_VAL));
    wasmpi_set_hint(object, key, value);
    return MPI_SUCCESS;
}

API(Info_delete, MPI_Info info, const char *key) {
    struct object *object;
    CHECK(UNOWNED, find_info(info, &object) ?: check_key(key));
    struct hint **link = link_to(object, key), *hint = *link;
    CHECK(UNOWNED, REQUIRE(hint, MPI_ERR_INFO_NOKEY, "the info object has no key \"%s\"", key));
    *link = hint->next;
    free(hint);
    return MPI_SUCCESS;
}

API(Info_get_string, MPI_Info info, const char *key, int *length, char *value, int *flag) {
    const char *found;
    CHECK(UNOWNED, PRESENT(length) ?: ARRAY(value, *length) ?: find_value(info, key, &found, flag));
    if (!found) return MPI_SUCCESS;
    if (*length) wasmpi_put_text(value, *length, found);
    *length = strlen(found) + 1;
    return MPI_SUCCESS;
}

API(Info_get, MPI_Info info, const char *key, int length, char *value, int *flag) {
    const char *found;
    CHECK(UNOWNED, NOT_NEGATIVE(length, MPI_ERR_ARG) ?: PRESENT(value) ?: find_value(info, key, &found, flag));
    if (found) wasmpi_put_text(value, (size_t)length + 1, found);
    return MPI_SUCCESS;
}

API(Info_get_valuelen, MPI_Info info, const char *key, int *length, int *flag) {
    const char *found;
    CHECK(UNOWNED, PRESENT(length) ?: find_value(info, key, &found, flag));
    if (found) *length = strlen(found);
    return MPI_SUCCESS;
}

static int count_pairs(const struct hint *pairs) {
    int count = 0;
    for (; pairs; pairs = pairs->next) count++;
    return count;
}

API(Info_get_nkeys, MPI_Info info, int *count) {
    struct object *object;
    return RAISE(UNOWNED, find_info(info, &object) ?: PRESENT(count) ?: STORE(count, count_pairs(object->hints)));
}

API(Info_get_nthkey, MPI_Info info, int n, char *key) {
    struct object *object;
    CHECK(UNOWNED, find_info(info, &object) ?: PRESENT(key));
    const struct hint *hint = object->hints;
    for (int i = 0; hint && i < n; i++) hint = hint->next;
    CHECK(UNOWNED, REQUIRE(n >= 0 && hint, MPI_ERR_ARG, "there is no key %d: the info object has %d", n,
                           count_pairs(object->hints)));
    strcpy(key, hint->key);
    return MPI_SUCCESS;
}
