// Starting the tool interface, and describing its variables and their one category.
#include "tools/tools.h"

int wasmpi_tool_users;

API(T_init_thread, int required, int *provided) {
    TRY(GIVE(provided, granted_thread_level(required)));
    wasmpi_tool_users++;
    return MPI_SUCCESS;
}

API(T_finalize, void) { return READY() ?: STORE(&wasmpi_tool_users, wasmpi_tool_users - 1); }

static const struct {
    const char *name, *description;
    int class;
} variables[VARIABLES] = {
    [MESSAGES] = {"received_messages", "Messages and blocks of collectives that this rank received", MPI_T_PVAR_CLASS_COUNTER},
    [BYTES] = {"received_bytes", "The bytes that this rank received, as they were sent", MPI_T_PVAR_CLASS_AGGREGATE},
    [CONVERTED_BYTES] = {"converted_bytes", "The bytes that changed representation at this rank", MPI_T_PVAR_CLASS_AGGREGATE},
};

static const char category[] = "traffic";
#define CATEGORY(which) (READY() ?: UNLESS((which) == 0, INVALID_INDEX))

/// Every output of a description may be null.
#define OFFER(pointer, value) ((pointer) ? (void)(*(pointer) = (value)) : (void)0)

/// Gives the length with its terminator: of what fits, or with no room of the whole text.
static void offer_text(char *destination, int *length, const char *text) {
    if (length) *length = 1 + (destination && *length > 0 ? wasmpi_put_text(destination, *length, text) : (int)strlen(text));
}

API(T_pvar_get_num, int *count) { return READY() ?: GIVE(count, VARIABLES); }

API(T_pvar_get_index, const char *name, int class, int *which) {
    TRY(READY() ?: UNLESS(name, INVALID));
    for (int i = 0; i < VARIABLES; i++)
        if (!strcmp(name, variables[i].name) && class == variables[i].class) return GIVE(which, i);
    return MPI_T_ERR_INVALID_NAME;
}

API(T_pvar_get_info, int which, char *name, int *name_length, int *verbosity, int *class, MPI_Datatype *datatype,
    MPI_T_enum *enumeration, char *description, int *description_length, int *binding, int *readonly, int *continuous,
    int *atomic) {
    TRY(READY() ?: VARIABLE(which));
    offer_text(name, name_length, variables[which].name);
    offer_text(description, description_length, variables[which].description);
    OFFER(verbosity, MPI_T_VERBOSITY_USER_BASIC);
    OFFER(class, variables[which].class);
    OFFER(datatype, MPI_UNSIGNED_LONG_LONG);
    OFFER(enumeration, MPI_T_ENUM_NULL);
    OFFER(binding, MPI_T_BIND_MPI_COMM);
    OFFER(readonly, false);
    OFFER(continuous, false);
    OFFER(atomic, true);
    return MPI_SUCCESS;
}

API(T_category_changed, int *update) { return READY() ?: GIVE(update, 0); }

API(T_category_get_num, int *count) { return READY() ?: GIVE(count, 1); }

API(T_category_get_index, const char *name, int *which) {
    return READY() ?: UNLESS(name, INVALID) ?: UNLESS(!strcmp(name, category), INVALID_NAME) ?: GIVE(which, 0);
}

API(T_category_get_info, int which, char *name, int *name_length, char *description, int *description_length,
    int *cvars, int *pvars, int *categories) {
    TRY(CATEGORY(which));
    offer_text(name, name_length, category);
    offer_text(description, description_length, "What each communicator carried");
    OFFER(cvars, 0);
    OFFER(pvars, VARIABLES);
    OFFER(categories, 0);
    return MPI_SUCCESS;
}

API(T_category_get_num_events, int which, int *count) { return CATEGORY(which) ?: GIVE(count, 0); }

static int list_members(int which, int members, int room, int indices[]) {
    TRY(CATEGORY(which) ?: UNLESS(room == 0 || (room > 0 && indices), INVALID));
    for (int i = 0; i < members && i < room; i++) indices[i] = i;
    return MPI_SUCCESS;
}

#define MEMBERS(kind, count) \
    API(T_category_get_##kind, int which, int room, int indices[]) { return list_members(which, count, room, indices); }
MEMBERS(pvars, VARIABLES)
MEMBERS(cvars, 0)
MEMBERS(events, 0)
MEMBERS(categories, 0)
