/* Part of mpi.h: the tool information interface. docs/c.md lists its variables. */

typedef struct MPI_T_enum_t *MPI_T_enum;
typedef struct MPI_T_cvar_handle_t *MPI_T_cvar_handle;
typedef struct MPI_T_pvar_handle_t *MPI_T_pvar_handle;
typedef struct MPI_T_pvar_session_t *MPI_T_pvar_session;
typedef struct MPI_T_event_instance_t *MPI_T_event_instance;
typedef struct MPI_T_event_registration_t *MPI_T_event_registration;

#define MPI_T_ENUM_NULL ((MPI_T_enum)0)
#define MPI_T_CVAR_HANDLE_NULL ((MPI_T_cvar_handle)0)
#define MPI_T_PVAR_HANDLE_NULL ((MPI_T_pvar_handle)0)
#define MPI_T_PVAR_ALL_HANDLES ((MPI_T_pvar_handle)1)
#define MPI_T_PVAR_SESSION_NULL ((MPI_T_pvar_session)0)

/* What its calls return. No error handler is called. */
enum {
    MPI_T_ERR_CANNOT_INIT = 1001,
    MPI_T_ERR_NOT_ACCESSIBLE = 1002,
    MPI_T_ERR_NOT_INITIALIZED = 1003,
    MPI_T_ERR_NOT_SUPPORTED = 1004,
    MPI_T_ERR_MEMORY = 1005,
    MPI_T_ERR_INVALID = 1006,
    MPI_T_ERR_INVALID_INDEX = 1007,
    MPI_T_ERR_INVALID_ITEM = 1008,
    MPI_T_ERR_INVALID_SESSION = 1009,
    MPI_T_ERR_INVALID_HANDLE = 1010,
    MPI_T_ERR_INVALID_NAME = 1011,
    MPI_T_ERR_OUT_OF_HANDLES = 1012,
    MPI_T_ERR_OUT_OF_SESSIONS = 1013,
    MPI_T_ERR_CVAR_SET_NOT_NOW = 1014,
    MPI_T_ERR_CVAR_SET_NEVER = 1015,
    MPI_T_ERR_PVAR_NO_WRITE = 1016,
    MPI_T_ERR_PVAR_NO_STARTSTOP = 1017,
    MPI_T_ERR_PVAR_NO_ATOMIC = 1018
};

/* Whom a variable is for */
enum {
    MPI_T_VERBOSITY_USER_BASIC = 9,
    MPI_T_VERBOSITY_USER_DETAIL = 10,
    MPI_T_VERBOSITY_USER_ALL = 12,
    MPI_T_VERBOSITY_TUNER_BASIC = 17,
    MPI_T_VERBOSITY_TUNER_DETAIL = 18,
    MPI_T_VERBOSITY_TUNER_ALL = 20,
    MPI_T_VERBOSITY_MPIDEV_BASIC = 33,
    MPI_T_VERBOSITY_MPIDEV_DETAIL = 34,
    MPI_T_VERBOSITY_MPIDEV_ALL = 36
};

/* What kind of object it describes */
enum {
    MPI_T_BIND_NO_OBJECT = 1,
    MPI_T_BIND_MPI_COMM = 2,
    MPI_T_BIND_MPI_DATATYPE = 3,
    MPI_T_BIND_MPI_ERRHANDLER = 4,
    MPI_T_BIND_MPI_FILE = 5,
    MPI_T_BIND_MPI_GROUP = 6,
    MPI_T_BIND_MPI_OP = 7,
    MPI_T_BIND_MPI_REQUEST = 8,
    MPI_T_BIND_MPI_WIN = 9,
    MPI_T_BIND_MPI_MESSAGE = 10,
    MPI_T_BIND_MPI_INFO = 11,
    MPI_T_BIND_MPI_SESSION = 12
};

/* Who may change a control variable */
enum {
    MPI_T_SCOPE_CONSTANT = 1,
    MPI_T_SCOPE_READONLY = 2,
    MPI_T_SCOPE_LOCAL = 3,
    MPI_T_SCOPE_GROUP = 4,
    MPI_T_SCOPE_GROUP_EQ = 5,
    MPI_T_SCOPE_ALL = 6,
    MPI_T_SCOPE_ALL_EQ = 7
};

/* How a performance variable behaves */
enum {
    MPI_T_PVAR_CLASS_STATE = 1,
    MPI_T_PVAR_CLASS_LEVEL = 2,
    MPI_T_PVAR_CLASS_SIZE = 3,
    MPI_T_PVAR_CLASS_PERCENTAGE = 4,
    MPI_T_PVAR_CLASS_HIGHWATERMARK = 5,
    MPI_T_PVAR_CLASS_LOWWATERMARK = 6,
    MPI_T_PVAR_CLASS_COUNTER = 7,
    MPI_T_PVAR_CLASS_AGGREGATE = 8,
    MPI_T_PVAR_CLASS_TIMER = 9,
    MPI_T_PVAR_CLASS_GENERIC = 10
};

typedef enum MPI_T_source_order { MPI_T_SOURCE_ORDERED = 1, MPI_T_SOURCE_UNORDERED = 2 } MPI_T_source_order;

typedef enum MPI_T_cb_safety {
    MPI_T_CB_REQUIRE_NONE = 0,
    MPI_T_CB_REQUIRE_MPI_RESTRICTED = 3,
    MPI_T_CB_REQUIRE_THREAD_SAFE = 15,
    MPI_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE = 63
} MPI_T_cb_safety;

typedef void MPI_T_event_cb_function(MPI_T_event_instance, MPI_T_event_registration, MPI_T_cb_safety, void *state);
typedef void MPI_T_event_free_cb_function(MPI_T_event_registration, MPI_T_cb_safety, void *state);
typedef void MPI_T_event_dropped_cb_function(MPI_Count dropped, MPI_T_event_registration, int source, MPI_T_cb_safety,
                                             void *state);

/* Starting and ending, whether MPI runs or not */
WASMPI_CALL(T_init_thread, int required, int *provided);
WASMPI_CALL(T_finalize, void);

/* Enumerations */
WASMPI_CALL(T_enum_get_info, MPI_T_enum, int *items, char *name, int *name_length);
WASMPI_CALL(T_enum_get_item, MPI_T_enum, int item, int *value, char *name, int *name_length);

/* Control variables */
WASMPI_CALL(T_cvar_get_num, int *count);
WASMPI_CALL(T_cvar_get_index, const char *name, int *which);
WASMPI_CALL(T_cvar_get_info, int which, char *name, int *name_length, int *verbosity, MPI_Datatype *, MPI_T_enum *,
            char *description, int *description_length, int *binding, int *scope);
WASMPI_CALL(T_cvar_handle_alloc, int which, void *object, MPI_T_cvar_handle *, int *count);
WASMPI_CALL(T_cvar_handle_free, MPI_T_cvar_handle *);
WASMPI_CALL(T_cvar_read, MPI_T_cvar_handle, void *value);
WASMPI_CALL(T_cvar_write, MPI_T_cvar_handle, const void *value);

/* Performance variables */
WASMPI_CALL(T_pvar_get_num, int *count);
WASMPI_CALL(T_pvar_get_index, const char *name, int variable_class, int *which);
WASMPI_CALL(T_pvar_get_info, int which, char *name, int *name_length, int *verbosity, int *variable_class,
            MPI_Datatype *, MPI_T_enum *, char *description, int *description_length, int *binding,
            int *readonly, int *continuous, int *atomic);
WASMPI_CALL(T_pvar_session_create, MPI_T_pvar_session *);
WASMPI_CALL(T_pvar_session_free, MPI_T_pvar_session *);
WASMPI_CALL(T_pvar_handle_alloc, MPI_T_pvar_session, int which, void *object, MPI_T_pvar_handle *, int *count);
WASMPI_CALL(T_pvar_handle_free, MPI_T_pvar_session, MPI_T_pvar_handle *);
WASMPI_CALL(T_pvar_start, MPI_T_pvar_session, MPI_T_pvar_handle);
WASMPI_CALL(T_pvar_stop, MPI_T_pvar_session, MPI_T_pvar_handle);
WASMPI_CALL(T_pvar_reset, MPI_T_pvar_session, MPI_T_pvar_handle);
WASMPI_CALL(T_pvar_read, MPI_T_pvar_session, MPI_T_pvar_handle, void *value);
WASMPI_CALL(T_pvar_readreset, MPI_T_pvar_session, MPI_T_pvar_handle, void *value);
WASMPI_CALL(T_pvar_write, MPI_T_pvar_session, MPI_T_pvar_handle, const void *value);

/* Events and their sources */
WASMPI_CALL(T_source_get_num, int *count);
WASMPI_CALL(T_source_get_info, int which, char *name, int *name_length, char *description, int *description_length,
            MPI_T_source_order *, MPI_Count *ticks_per_second, MPI_Count *max_ticks, MPI_Info *);
WASMPI_CALL(T_source_get_timestamp, int which, MPI_Count *timestamp);
WASMPI_CALL(T_event_get_num, int *count);
WASMPI_CALL(T_event_get_index, const char *name, int *which);
WASMPI_CALL(T_event_get_info, int which, char *name, int *name_length, int *verbosity, MPI_Datatype datatypes[],
            MPI_Aint displacements[], int *elements, MPI_T_enum *, MPI_Info *, char *description,
            int *description_length, int *binding);
WASMPI_CALL(T_event_handle_alloc, int which, void *object, MPI_Info, MPI_T_event_registration *);
WASMPI_CALL(T_event_handle_free, MPI_T_event_registration, void *state, MPI_T_event_free_cb_function *);
WASMPI_CALL(T_event_handle_get_info, MPI_T_event_registration, MPI_Info *);
WASMPI_CALL(T_event_handle_set_info, MPI_T_event_registration, MPI_Info);
WASMPI_CALL(T_event_register_callback, MPI_T_event_registration, MPI_T_cb_safety, MPI_Info, void *state,
            MPI_T_event_cb_function *);
WASMPI_CALL(T_event_callback_get_info, MPI_T_event_registration, MPI_T_cb_safety, MPI_Info *);
WASMPI_CALL(T_event_callback_set_info, MPI_T_event_registration, MPI_T_cb_safety, MPI_Info);
WASMPI_CALL(T_event_set_dropped_handler, MPI_T_event_registration, MPI_T_event_dropped_cb_function *);
WASMPI_CALL(T_event_read, MPI_T_event_instance, int element, void *value);
WASMPI_CALL(T_event_copy, MPI_T_event_instance, void *values);
WASMPI_CALL(T_event_get_source, MPI_T_event_instance, int *source);
WASMPI_CALL(T_event_get_timestamp, MPI_T_event_instance, MPI_Count *timestamp);

/* Categories */
WASMPI_CALL(T_category_changed, int *update);
WASMPI_CALL(T_category_get_num, int *count);
WASMPI_CALL(T_category_get_index, const char *name, int *which);
WASMPI_CALL(T_category_get_info, int which, char *name, int *name_length, char *description, int *description_length,
            int *cvars, int *pvars, int *categories);
WASMPI_CALL(T_category_get_num_events, int which, int *count);
WASMPI_CALL(T_category_get_categories, int which, int room, int indices[]);
WASMPI_CALL(T_category_get_cvars, int which, int room, int indices[]);
WASMPI_CALL(T_category_get_events, int which, int room, int indices[]);
WASMPI_CALL(T_category_get_pvars, int which, int room, int indices[]);
