// Particles drift round a ring that is cut into one stretch per rank, and migrate as they cross.
// No rank ever knows how many it is about to get, and no counts are exchanged first.
//
//     wasmpi run -n 8 examples/particles.c

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { PARTICLES = 2000, STEPS = 25, RING = 1 << 20 };

struct particle {
    int id, position, velocity;
};

static int ranks;

static int owner(const struct particle *particle) {
    return (long long)particle->position * ranks / RING;
}

static int by_position(const void *left, const void *right) {
    return ((const struct particle *)left)->position - ((const struct particle *)right)->position;
}

static struct particle particle_at(int id, int step) {
    int velocity = id * 7919 % (RING / 8);
    return (struct particle){id, (id * 104729 + step * velocity) % RING, velocity};
}

// Sends each particle to its owner, frees the array, and returns those that are here now.
static struct particle *migrate(struct particle *particles, int *count, MPI_Datatype type) {
    qsort(particles, *count, sizeof *particles, by_position);
    int owners[*count + 1], counts[*count + 1], starts[*count + 1], blocks = 0;
    for (int i = 0; i < *count; i++) {
        if (blocks == 0 || owners[blocks - 1] != owner(&particles[i])) {
            owners[blocks] = owner(&particles[i]);
            starts[blocks] = i;
            counts[blocks++] = 0;
        }
        counts[blocks - 1]++;
    }

    struct particle *arrived;
    int nsources, *sources, *arrivals;
    MPIX_Alltoalldv_alloc(particles, blocks, owners, counts, starts, type, &arrived, type, &nsources,
                          &sources, &arrivals, MPI_COMM_WORLD);
    *count = 0;
    for (int i = 0; i < nsources; i++) *count += arrivals[i];
    MPI_Free_mem(sources);
    MPI_Free_mem(arrivals);
    MPI_Free_mem(particles);
    return arrived;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Datatype type;
    MPI_Type_contiguous(3, MPI_INT, &type);
    MPI_Type_commit(&type);

    // Rank 0 makes all the particles and deals them out.
    static struct particle initial[PARTICLES];
    int *shares = NULL;
    if (rank == 0) {
        shares = calloc(ranks, sizeof *shares);
        for (int id = 0; id < PARTICLES; id++) {
            initial[id] = particle_at(id, 0);
            shares[owner(&initial[id])]++;
        }
        qsort(initial, PARTICLES, sizeof *initial, by_position);
    }
    struct particle *mine, *all;
    int count, total;
    MPIX_Scatter_alloc(initial, shares, type, &mine, type, &count, 0, MPI_COMM_WORLD);
    free(shares);

    int wrong = 0;
    for (int step = 0; step < STEPS; step++) {
        for (int i = 0; i < count; i++) mine[i].position = (mine[i].position + mine[i].velocity) % RING;
        mine = migrate(mine, &count, type);
        for (int i = 0; i < count; i++) wrong |= owner(&mine[i]) != rank;
    }

    MPIX_Gather_alloc(mine, count, type, &all, type, &total, NULL, 0, MPI_COMM_WORLD);
    if (rank == 0) {
        static char seen[PARTICLES];
        wrong |= total != PARTICLES;
        for (int i = 0; i < total; i++)
            wrong |= seen[all[i].id]++ || all[i].position != particle_at(all[i].id, STEPS).position;
        printf("%d particles are left after %d steps: %s\n", total, STEPS, wrong ? "WRONG" : "correct");
        MPI_Free_mem(all);
    }

    MPI_Free_mem(mine);
    MPI_Type_free(&type);
    MPI_Finalize();
    return wrong;
}
