// The calls that read and write a window.
#include "core/requests.h"
#include "windows/flushed.h"

struct flushed wasmpi_flushed;

/// Returns the error of an access that has no request.
static inline int accessed(MPI_Win win, int target, progress_t progress) {
    wasmpi_flushed = (struct flushed){value_of(progress) ? win : NULL, target};
    return error_of(progress);
}

#define PLACE(count, datatype) (&(wasmpi_mpi_windows_place_t){disp, count, ID(datatype)})

#define ORIGIN_PARAMETERS(Count) void *origin, Count origin_count, MPI_Datatype origin_type
#define TARGET_PARAMETERS(Count) int target, MPI_Aint disp, Count target_count, MPI_Datatype target_type
#define ORIGIN BUFFER(origin, origin_count, origin_type)
#define TARGET target, PLACE(target_count, target_type)

/// Defines an access and its form with a request. The import's arguments follow, up to the window.
#define ACCESS(Name, Tracked, parameters, import, ...)                                      \
    API(Name, SPREAD parameters, MPI_Win win) {                                             \
        return RAISE(win, accessed(win, target, RUN(import, __VA_ARGS__, ID(win), false))); \
    }                                                                                       \
    API(Tracked, SPREAD parameters, MPI_Win win, MPI_Request *request) {                    \
        wasmpi_flushed.win = NULL;                                                          \
        return STARTED(win, NONBLOCKING, wasmpi_mpi_##import(__VA_ARGS__, ID(win), true));  \
    }

#define ACCESSES(c, Count, Displacement, Bytes)                                                             \
    ACCESS(Put##c, Rput##c, (const ORIGIN_PARAMETERS(Count), TARGET_PARAMETERS(Count)), windows_put,        \
           ORIGIN, TARGET)                                                                                  \
    ACCESS(Get##c, Rget##c, (ORIGIN_PARAMETERS(Count), TARGET_PARAMETERS(Count)), windows_get, ORIGIN, TARGET) \
    ACCESS(Accumulate##c, Raccumulate##c, (const ORIGIN_PARAMETERS(Count), TARGET_PARAMETERS(Count), MPI_Op op), \
           windows_accumulate, ORIGIN, TARGET, ID(op))                                                      \
    ACCESS(Get_accumulate##c, Rget_accumulate##c,                                                           \
           (const ORIGIN_PARAMETERS(Count), void *result, Count result_count, MPI_Datatype result_type,     \
            TARGET_PARAMETERS(Count), MPI_Op op),                                                           \
           windows_fetch_accumulate, ORIGIN, BUFFER(result, result_count, result_type), TARGET, ID(op))
BOTH_WIDTHS(ACCESSES)

API(Fetch_and_op, const void *origin, void *result, MPI_Datatype datatype, int target, MPI_Aint disp, MPI_Op op,
    MPI_Win win) {
    progress_t progress = RUN(windows_fetch_accumulate, BUFFER(origin, 1, datatype), BUFFER(result, 1, datatype),
                              target, PLACE(1, datatype), ID(op), ID(win), false);
    return RAISE(win, accessed(win, target, progress));
}

API(Compare_and_swap, const void *origin, const void *compare, void *result, MPI_Datatype datatype, int target,
    MPI_Aint disp, MPI_Win win) {
    progress_t progress = RUN(windows_compare_and_swap, ADDRESS(origin), ADDRESS(compare), ADDRESS(result),
                              ID(datatype), target, disp, ID(win), false);
    return RAISE(win, accessed(win, target, progress));
}

#define TO_ALL(Name, qualifier, import)                                                                        \
    int Name(qualifier ORIGIN_PARAMETERS(int), MPI_Group targets, MPI_Aint disp, int target_count,             \
             MPI_Datatype target_type, MPI_Win win) {                                                          \
        progress_t progress = RUN(import, ORIGIN, ID(targets), PLACE(target_count, target_type), ID(win));     \
        return RAISE(win, accessed(win, MPI_PROC_NULL, progress));                                             \
    }
TO_ALL(MPIX_Put_all, const, windows_put_all)
TO_ALL(MPIX_Get_all, , windows_get_all)
