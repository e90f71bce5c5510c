// One-sided accesses that race with each other, and the ways to put them in order.
#include "window_races.h"

// 3 ranks: 120 window-race: bytes 4 to 7 of rank 0's window are accessed by two ranks
SCENARIO(put_and_get_in_one_epoch) {
    begin_fences();
    if (rank == 1) MPI_Put(data, 2, MPI_INT, 0, 0, 2, MPI_INT, window); // here
    if (rank == 2) MPI_Get(result, 2, MPI_INT, 0, 1, 2, MPI_INT, window); // here
    end_fences();
}

// 2 ranks: 120 window-race: before an earlier access is complete
SCENARIO(a_local_flush_leaves_a_put_under_way) {
    begin_locks();
    if (rank == 1) {
        PUT(0); // here
        MPI_Win_flush_local(0, window);
        GET(0); // here
    }
    end_locks();
}

// 3 ranks: clean
SCENARIO(fences_order_and_columns_interleave) {
    MPI_Datatype column;
    MPI_Type_vector(4, 1, 2, MPI_INT, &column);
    MPI_Type_commit(&column);
    begin_fences();
    if (rank > 0) MPI_Put(data, 4, MPI_INT, 0, rank - 1, 1, column, window);
    MPI_Win_fence(0, window);
    GET(0);
    end_fences();
    MPI_Type_free(&column);
}

// 3 ranks: 120 window-race: by two ranks
SCENARIO(a_barrier_completes_nothing) {
    begin_locks();
    if (rank == 1) PUT(0); // here
    MPI_Barrier(WORLD);
    if (rank == 2) GET(0); // here
    end_locks();
}

// 3 ranks: 120 window-race: by two ranks
SCENARIO(a_broadcast_tells_only_what_its_root_knows) {
    begin_locks();
    if (rank == 1) PUT(0); // here
    MPI_Win_flush_all(window);
    MPI_Bcast(data + 1, 1, MPI_INT, 0, WORLD);
    if (rank == 2) GET(0); // here
    end_locks();
}

// 3 ranks: 120 window-race: by two ranks
SCENARIO(a_receive_tells_only_once_it_is_completed) {
    MPI_Request request = MPI_REQUEST_NULL;
    begin_locks();
    if (rank == 1) {
        PUT(0); // here
        MPI_Win_flush(0, window);
        MPI_Send(NULL, 0, MPI_INT, 2, 0, WORLD);
    } else if (rank == 2) {
        MPI_Irecv(NULL, 0, MPI_INT, 1, 0, WORLD, &request);
        GET(0); // here
    }
    MPI_Wait(&request, IGNORE);
    end_locks();
}

/// Rank 1 writes a new number, which rank 2 reads after `signal`.
#define HAND_OVER(index, signal)      \
    if (rank == 1) PUT(index);        \
    MPI_Win_flush_all(window);        \
    signal;                           \
    if (rank == 2) GET(index);        \
    MPI_Win_flush_local_all(window);

// 3 ranks: clean
SCENARIO(messages_and_collectives_order) {
    MPI_Request request;
    int to = rank == 1 ? 2 : MPI_PROC_NULL, from = rank == 2 ? 1 : MPI_PROC_NULL;
    int back = rank == 2 ? 1 : MPI_PROC_NULL, forth = rank == 1 ? 2 : MPI_PROC_NULL;
    begin_locks();
    HAND_OVER(0, MPI_Sendrecv(NULL, 0, MPI_INT, to, 0, NULL, 0, MPI_INT, from, 0, WORLD, IGNORE));
    HAND_OVER(1, MPI_Ssend(NULL, 0, MPI_INT, back, 0, WORLD); MPI_Recv(NULL, 0, MPI_INT, forth, 0, WORLD, IGNORE));
    HAND_OVER(2, MPI_Bcast(data + 1, 1, MPI_INT, 1, WORLD));
    HAND_OVER(3, MPI_Reduce(data + 1, data + 2, 1, MPI_INT, MPI_SUM, 2, WORLD));
    HAND_OVER(4, MPI_Ibarrier(WORLD, &request); MPI_Wait(&request, IGNORE));
    HAND_OVER(5, MPI_Irecv(NULL, 0, MPI_INT, from, 0, WORLD, &request); MPI_Send(NULL, 0, MPI_INT, to, 0, WORLD);
              MPI_Wait(&request, IGNORE));
    MPI_Barrier_init(WORLD, MPI_INFO_NULL, &request);
    HAND_OVER(6, MPI_Start(&request); MPI_Wait(&request, IGNORE));
    MPI_Request_free(&request);
    end_locks();
}

// 3 ranks: 120 window-race: by two ranks
SCENARIO(shared_locks_exclude_nothing) {
    allocate();
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
    if (rank > 0) PUT(0); // here
    MPI_Win_unlock(0, window);
    MPI_Win_free(&window);
}

// 4 ranks: clean
SCENARIO(an_exclusive_lock_orders) {
    allocate();
    for (int round = 0; round < 20; round++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
        PUT(0);
        MPI_Win_unlock(0, window);
        MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
        GET(0);
        MPI_Win_unlock(0, window);
        MPI_Win_lock_all(0, window);
        GET(0);
        MPI_Win_unlock_all(window);
    }
    MPI_Win_free(&window);
}

// 3 ranks: 120 window-race: by two ranks
SCENARIO(two_origins_of_one_post) {
    allocate();
    if (rank == 0) {
        with_ranks(MPI_Win_post, 1, 2);
        MPI_Win_wait(window);
    } else {
        with_ranks(MPI_Win_start, 0, 1);
        PUT(0); // here
        MPI_Win_complete(window);
    }
    MPI_Win_free(&window);
}

// 3 ranks: clean
SCENARIO(a_post_for_each_origin) {
    allocate();
    for (int origin = 1, done = 0; rank == 0 && origin < 3; origin++, done = 0) {
        with_ranks(MPI_Win_post, origin, 1);
        while (!done) MPI_Win_test(window, &done);
    }
    if (rank > 0) {
        with_ranks(MPI_Win_start, 0, 1);
        PUT(0);
        MPI_Win_complete(window);
    }
    MPI_Win_free(&window);
}

// 2 ranks: 120 window-race: before an earlier access is complete
SCENARIO(a_request_completes_a_get_but_no_put) {
    MPI_Request request;
    begin_locks();
    if (rank == 1) {
        MPI_Rget(result, 1, MPI_INT, 0, 0, 1, MPI_INT, window, &request);
        MPI_Wait(&request, IGNORE);
        MPI_Rput(data, 1, MPI_INT, 0, 0, 1, MPI_INT, window, &request); // here
        MPI_Wait(&request, IGNORE);
        GET(0); // here
    }
    end_locks();
}

// 3 ranks: clean
SCENARIO(accumulates_that_are_atomic) {
    begin_fences();
    ACCUMULATE(0, MPI_SUM);
    FETCH(0, MPI_NO_OP);
    if (rank == 1) ACCUMULATE(1, MPI_SUM), ACCUMULATE(1, MPI_PROD);
    end_fences();
}

// 2 ranks: 120 window-race: with two operators at once
SCENARIO(accumulates_with_two_operators) {
    begin_fences();
    ACCUMULATE(0, rank ? MPI_SUM : MPI_PROD); // here
    end_fences();
}

// 2 ranks: 120 window-race: as unlike elements at once
SCENARIO(accumulates_of_two_types) {
    MPI_Datatype type = rank ? MPI_INT : MPI_FLOAT;
    begin_fences();
    MPI_Accumulate((void *)data, 1, type, 0, 0, 1, type, MPI_SUM, window); // here
    end_fences();
}

// 2 ranks: 120 window-race: as unlike elements at once
SCENARIO(accumulates_whose_elements_straddle) {
    MPI_Win_create(result, sizeof result, 1, MPI_INFO_NULL, WORLD, &window);
    MPI_Win_fence(0, window);
    ACCUMULATE(2 * rank, MPI_SUM); // here
    end_fences();
}

// 4 ranks: clean
SCENARIO(a_lock_made_of_atomics_orders) {
    int zero = 0;
    begin_locks();
    for (int round = 0; round < 5; round++) {
        do {
            MPI_Compare_and_swap(data, &zero, result, MPI_INT, 0, 0, window);
            MPI_Win_flush(0, window);
        } while (result[0]);
        PUT(1);
        MPI_Win_flush(0, window);
        MPI_Accumulate(&zero, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_REPLACE, window);
    }
    end_locks();
}

// 2 ranks: 120 window-race: by two ranks
SCENARIO(a_send_reads_attached_memory) {
    MPI_Aint address;
    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &window);
    MPI_Win_attach(window, result, sizeof result);
    MPI_Get_address(result, &address);
    MPI_Bcast(&address, 1, MPI_AINT, 0, WORLD);
    MPI_Win_fence(0, window);
    if (rank == 0) MPI_Send(result, 1, MPI_INT, 1, 0, WORLD); // here
    if (rank == 1) PUT(address); // here
    if (rank == 1) MPI_Recv(data + 1, 1, MPI_INT, 0, 0, WORLD, IGNORE);
    end_fences();
}

// 3 ranks: 120 window-race: is locked between two fences
SCENARIO(a_lock_in_a_fence_epoch) {
    begin_fences();
    if (rank == 1) PUT(0); // here
    if (rank == 2) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window); // here
        PUT(1);
        MPI_Win_unlock(0, window);
    }
    end_fences();
}

// 3 ranks: clean
SCENARIO(a_lock_after_the_last_fence) {
    begin_fences();
    if (rank == 1) PUT(0);
    MPI_Win_fence(0, window);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    PUT(0);
    MPI_Win_unlock(0, window);
    MPI_Win_free(&window);
}

// 3 ranks: 120 window-race: bytes 0 to 3 of rank 0's window
SCENARIO(a_put_to_a_group) {
    MPI_Group all;
    begin_fences();
    MPI_Win_get_group(window, &all);
    if (rank == 1) MPIX_Put_all(data, 1, MPI_INT, all, 0, 1, MPI_INT, window); // here
    if (rank == 2) GET(0); // here
    MPI_Group_free(&all);
    end_fences();
}

// 2 ranks: 120 invalid-argument: outside the window
SCENARIO(a_refused_access_races_with_nothing) {
    begin_locks();
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    if (rank == 1) {
        MPI_Put(data, 2, MPI_INT, 0, 7, 2, MPI_INT, window); // here
        GET(7);
    }
    end_locks();
}
