// Reaches for the ends of a rank's memory. A comment marks each line that a report must name.
#include "scenes.h"

#include <unistd.h>

// The highest address that is closed.
enum { LAST = (16 << 20) - 1 };

// The compiler must not know these.
static char *volatile null;
static volatile size_t some = 200, none;
static char bytes[200];

static void load(void) { printf("%d\n", null[0]); }          // load
static void store(void) { null[LAST] = 1; }                  // store
static void copy_from(void) { memcpy(bytes, null, some); }   // copy_from
static void copy_to(void) { memcpy(null, bytes, some); }     // copy_to
static void copy_short(void) { memcpy(null + 8, bytes, 96); } // copy_short
static void fill(void) { memset(null + LAST, 0, some); }     // fill

static void copy_nothing(void) {
    memcpy(null, null, none);
    memset(null, 0, none);
}

static void give_to_host(void) {
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    int class = MPI_Sendrecv(bytes, 8, MPI_CHAR, 0, 0, null + 8, 8, MPI_CHAR, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    if (class == MPI_ERR_BUFFER) exit(write(1, null + 8, 8)); // give_to_host
}

static void recurse(void) {
    volatile char frame[1000] = {0};
    if (some) recurse();
    frame[none]++;
}

// Takes so many MiB, and adds up the ranks.
static void allocate(void) {
    size_t length = (size_t)atoi(words[0]) << 20;
    volatile char *block = malloc(length); // allocate
    block[length - 1] = 1;
    int one = block[length - 1], sum;
    MPI_Reduce(&one, &sum, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0) printf("%d\n", sum);
}

static void too_large(void) {
    double *volatile array = malloc((size_t)5 << 30);
    array[1000000] = 1; // too_large
}

static void stray(void) { null[0x7000000] = 1; } // stray

static void linger(void) {
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) puts("all started"), fflush(stdout), sleep(1000);
    MPI_Barrier(MPI_COMM_WORLD);
}

SCENES(SCENE(load), SCENE(store), SCENE(copy_from), SCENE(copy_to), SCENE(copy_short), SCENE(fill),
       SCENE(copy_nothing), SCENE(give_to_host), SCENE(recurse), SCENE(allocate), SCENE(stray),
       SCENE(linger), SCENE(too_large))
