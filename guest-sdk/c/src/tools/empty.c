// The kinds of which the tool interface has none, as the standard allows: enumerations, control
// variables, sources and events. No name, index or handle of theirs is valid.
#include "tools/tools.h"

#pragma clang diagnostic ignored "-Wc23-extensions"
#define NO_SUCH(what, name, ...) API(T_##name, __VA_ARGS__) { return READY() ?: MPI_T_ERR_INVALID_##what; }

NO_SUCH(HANDLE, enum_get_info, MPI_T_enum, int *, char *, int *)
NO_SUCH(HANDLE, enum_get_item, MPI_T_enum, int, int *, char *, int *)

API(T_cvar_get_num, int *count) { return READY() ?: GIVE(count, 0); }
NO_SUCH(NAME, cvar_get_index, const char *, int *)
NO_SUCH(INDEX, cvar_get_info, int, char *, int *, int *, MPI_Datatype *, MPI_T_enum *, char *, int *, int *, int *)
NO_SUCH(INDEX, cvar_handle_alloc, int, void *, MPI_T_cvar_handle *, int *)
NO_SUCH(HANDLE, cvar_handle_free, MPI_T_cvar_handle *)
NO_SUCH(HANDLE, cvar_read, MPI_T_cvar_handle, void *)
NO_SUCH(HANDLE, cvar_write, MPI_T_cvar_handle, const void *)

API(T_source_get_num, int *count) { return READY() ?: GIVE(count, 0); }
NO_SUCH(INDEX, source_get_info, int, char *, int *, char *, int *, MPI_T_source_order *, MPI_Count *, MPI_Count *,
        MPI_Info *)
NO_SUCH(INDEX, source_get_timestamp, int, MPI_Count *)

API(T_event_get_num, int *count) { return READY() ?: GIVE(count, 0); }
NO_SUCH(NAME, event_get_index, const char *, int *)
NO_SUCH(INDEX, event_get_info, int, char *, int *, int *, MPI_Datatype *, MPI_Aint *, int *, MPI_T_enum *, MPI_Info *,
        char *, int *, int *)
NO_SUCH(INDEX, event_handle_alloc, int, void *, MPI_Info, MPI_T_event_registration *)
NO_SUCH(HANDLE, event_handle_free, MPI_T_event_registration, void *, MPI_T_event_free_cb_function *)
NO_SUCH(HANDLE, event_handle_get_info, MPI_T_event_registration, MPI_Info *)
NO_SUCH(HANDLE, event_handle_set_info, MPI_T_event_registration, MPI_Info)
NO_SUCH(HANDLE, event_register_callback, MPI_T_event_registration, MPI_T_cb_safety, MPI_Info, void *,
        MPI_T_event_cb_function *)
NO_SUCH(HANDLE, event_callback_get_info, MPI_T_event_registration, MPI_T_cb_safety, MPI_Info *)
NO_SUCH(HANDLE, event_callback_set_info, MPI_T_event_registration, MPI_T_cb_safety, MPI_Info)
NO_SUCH(HANDLE, event_set_dropped_handler, MPI_T_event_registration, MPI_T_event_dropped_cb_function *)
NO_SUCH(HANDLE, event_read, MPI_T_event_instance, int, void *)
NO_SUCH(HANDLE, event_copy, MPI_T_event_instance, void *)
NO_SUCH(HANDLE, event_get_source, MPI_T_event_instance, int *)
NO_SUCH(HANDLE, event_get_timestamp, MPI_T_event_instance, MPI_Count *)
