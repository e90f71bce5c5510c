// Counts the primes below a million. Rank 0 hands out ranges of numbers, each to whichever worker
// is free, so a slow worker simply does fewer of them.
//
//     wasmpi run -n 5 examples/master_worker.c

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { LIMIT = 1000000, RANGE = 10000, PRIMES_BELOW_LIMIT = 78498 };
enum { WORK_TAG, RESULT_TAG, STOP_TAG };

static int count_primes(int first, int end) {
    int primes = 0;
    for (int n = first < 2 ? 2 : first; n < end; n++) {
        int divisor = 2;
        while (divisor * divisor <= n && n % divisor != 0)
            divisor += divisor == 2 ? 1 : 2;
        primes += divisor * divisor > n;
    }
    return primes;
}

static void work(void) {
    for (;;) {
        int first;
        MPI_Status status;
        MPI_Recv(&first, 1, MPI_INT, 0, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
        if (status.MPI_TAG == STOP_TAG)
            return;
        int primes = count_primes(first, first + RANGE);
        MPI_Send(&primes, 1, MPI_INT, 0, RESULT_TAG, MPI_COMM_WORLD);
    }
}

// Gives a worker the next range and starts to receive its answer, or sends it home.
static void assign(int worker, int *next, int *answer, MPI_Request *request) {
    if (*next < LIMIT) {
        MPI_Irecv(answer, 1, MPI_INT, worker, RESULT_TAG, MPI_COMM_WORLD, request);
        MPI_Send(next, 1, MPI_INT, worker, WORK_TAG, MPI_COMM_WORLD);
        *next += RANGE;
    } else {
        MPI_Send(NULL, 0, MPI_INT, worker, STOP_TAG, MPI_COMM_WORLD);
        *request = MPI_REQUEST_NULL;
    }
}

static int direct(int workers) {
    int *answers = malloc(workers * sizeof *answers);
    MPI_Request *requests = malloc(workers * sizeof *requests);
    int next = 0, primes = 0;
    for (int i = 0; i < workers; i++)
        assign(i + 1, &next, &answers[i], &requests[i]);
    for (;;) {
        int i;
        MPI_Waitany(workers, requests, &i, MPI_STATUS_IGNORE);
        if (i == MPI_UNDEFINED) // no request is left
            break;
        primes += answers[i];
        assign(i + 1, &next, &answers[i], &requests[i]);
    }
    free(requests);
    free(answers);
    return primes;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);

    int rank, size, wrong = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    if (rank == 0) {
        int primes = size > 1 ? direct(size - 1) : count_primes(0, LIMIT);
        wrong = primes != PRIMES_BELOW_LIMIT;
        printf("There are %d primes below %d: %s\n", primes, LIMIT, wrong ? "WRONG" : "correct");
    } else {
        work();
    }

    MPI_Finalize();
    return wrong;
}
