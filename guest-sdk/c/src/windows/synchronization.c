// The calls that open and close a window's epochs.
#include "windows/flushed.h"

#define SYNCHRONIZE(import, ...) \
    (wasmpi_flushed.win = NULL, error_of(RUN(windows_##import, __VA_ARGS__ __VA_OPT__(, ) ID(win))))

/// Fails unless the call takes each of the assertions.
#define ASSERTING(allowed)                                                                            \
    REQUIRE(!(assertions & ~(allowed)), MPI_ERR_ASSERT, "the assertions are %#x, and may only be %s", \
            assertions, #allowed)

static wasmpi_mpi_windows_assertions_t for_host(int assertions) {
    return (assertions & MPI_MODE_NOCHECK ? WASMPI_MPI_WINDOWS_ASSERTIONS_NO_CHECK : 0) |
           (assertions & MPI_MODE_NOPRECEDE ? WASMPI_MPI_WINDOWS_ASSERTIONS_NO_PRECEDE : 0) |
           (assertions & MPI_MODE_NOSUCCEED ? WASMPI_MPI_WINDOWS_ASSERTIONS_NO_SUCCEED : 0);
}

API(Win_fence, int assertions, MPI_Win win) {
    return RAISE(win, ASSERTING(MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOPRECEDE | MPI_MODE_NOSUCCEED)
        ?: SYNCHRONIZE(fence, for_host(assertions)));
}

API(Win_post, MPI_Group group, int assertions, MPI_Win win) {
    return RAISE(win, ASSERTING(MPI_MODE_NOCHECK | MPI_MODE_NOSTORE | MPI_MODE_NOPUT)
        ?: HOST(windows_post, ID(group), for_host(assertions), ID(win)));
}

API(Win_start, MPI_Group group, int assertions, MPI_Win win) {
    return RAISE(win, ASSERTING(MPI_MODE_NOCHECK) ?: SYNCHRONIZE(start, ID(group), for_host(assertions)));
}

API(Win_complete, MPI_Win win) { return RAISE(win, SYNCHRONIZE(complete)); }

API(Win_wait, MPI_Win win) { return RAISE(win, SYNCHRONIZE(wait, true)); }

API(Win_test, MPI_Win win, int *flag) {
    CHECK(win, PRESENT(flag));
    progress_t progress = RUN(windows_wait, false, ID(win));
    *flag = state_of(progress) == DONE;
    return RAISE(win, error_of(progress));
}

API(Win_lock, int lock_type, int rank, int assertions, MPI_Win win) {
    return RAISE(win, ASSERTING(MPI_MODE_NOCHECK)
        ?: REQUIRE(lock_type == MPI_LOCK_EXCLUSIVE || lock_type == MPI_LOCK_SHARED, MPI_ERR_LOCKTYPE,
                   "the lock type is %d, and must be MPI_LOCK_EXCLUSIVE or MPI_LOCK_SHARED", lock_type)
        ?: SYNCHRONIZE(lock, &rank, lock_type == MPI_LOCK_EXCLUSIVE, for_host(assertions)));
}

API(Win_lock_all, int assertions, MPI_Win win) {
    return RAISE(win, ASSERTING(MPI_MODE_NOCHECK) ?: SYNCHRONIZE(lock, NULL, false, for_host(assertions)));
}

API(Win_unlock, int rank, MPI_Win win) { return RAISE(win, SYNCHRONIZE(unlock, &rank)); }
API(Win_unlock_all, MPI_Win win) { return RAISE(win, SYNCHRONIZE(unlock, NULL)); }

static inline int flush(int *rank, bool local, MPI_Win win) {
    struct flushed last = wasmpi_flushed;
    wasmpi_flushed.win = NULL;
    return win && win == last.win && (!rank || *rank == last.target) ? MPI_SUCCESS : SYNCHRONIZE(flush, rank, local);
}

API(Win_flush, int rank, MPI_Win win) { return RAISE(win, flush(&rank, false, win)); }
API(Win_flush_all, MPI_Win win) { return RAISE(win, flush(NULL, false, win)); }
API(Win_flush_local, int rank, MPI_Win win) { return RAISE(win, flush(&rank, true, win)); }
API(Win_flush_local_all, MPI_Win win) { return RAISE(win, flush(NULL, true, win)); }

API(Win_sync, MPI_Win win) { return RAISE(win, SYNCHRONIZE(sync)); }
