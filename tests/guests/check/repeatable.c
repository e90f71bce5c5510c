// Prints what differs from run to run: the order of ranks and of wildcard matches, the clocks and
// random bytes.
#include <mpi.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank, size, polls = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int round = 0; round < 5; round++) {
        unsigned bytes;
        if (getentropy(&bytes, sizeof bytes) != 0) return 1;
        usleep(bytes % 50);
        if (rank > 0) MPI_Send(&bytes, 1, MPI_UNSIGNED, 0, round, MPI_COMM_WORLD);
        for (int i = 1; rank == 0 && i < size; i++) {
            MPI_Status status;
            for (int found = 0; !found; polls++) MPI_Iprobe(MPI_ANY_SOURCE, round, MPI_COMM_WORLD, &found, &status);
            MPI_Recv(&bytes, 1, MPI_UNSIGNED, MPI_ANY_SOURCE, round, MPI_COMM_WORLD, &status);
            printf("match %d\n", status.MPI_SOURCE);
        }
        struct timespec now;
        clock_gettime(CLOCK_REALTIME, &now);
        printf("turn %d\nrandom %x\n", rank, bytes);
        printf("clocks %.9f %lld.%ld %lld %d\n", MPI_Wtime(), (long long)now.tv_sec, now.tv_nsec, (long long)clock(), polls);
        fflush(stdout);
    }
    return MPI_Finalize();
}
