// Times the cases named on the command line. After a line `ready`, rank 0 prints one line for each:
// its name, and then microseconds an operation, `wrong` or `missing`.

#include "bench.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { FEWEST_STEPS = 4, GREATEST_GROWTH = 16, SKEW_SAMPLES = 5, BATCH_OVER_SKEW = 10 };

void (*spawned_main)(MPI_Comm parent);
const char *program;
MPI_Comm comm;
int rank, ranks, left, right, count, stamp, root;
bool checking;

static struct bench_case *cases;
static int wrong;

void enrol(struct bench_case *new_case) {
    new_case->next = cases;
    cases = new_case;
}

void require(bool holds) { wrong |= !holds; }

// The wall clock is the one clock that all ranks on a machine share.
static int64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static void run_steps(const struct bench_case *current, int steps) {
    if (steps > 0 && current->alone && rank > 0)
        return;
    for (int i = 0; i < steps; i++) {
        stamp++;
        root = root + 1 < ranks ? root + 1 : 0;
        current->step();
    }
}

// Microseconds from the first rank's start to the last rank's finish. Any one rank's own time would
// flatter a system whose ranks take turns on a core. The reduction also lines up the next batch.
static double time_batch(const struct bench_case *current, int steps) {
    int64_t span[2] = {-nanoseconds(), 0};
    run_steps(current, steps);
    span[1] = nanoseconds();
    MPI_Allreduce(MPI_IN_PLACE, span, 2, MPI_INT64_T, MPI_MAX, comm);
    return (span[1] + span[0]) / 1e3;
}

// How far apart the ranks start a batch: milliseconds, when a hundred processes share a few cores.
static double start_skew(void) {
    double least = INFINITY;
    for (int i = 0; i < SKEW_SAMPLES; i++)
        least = fmin(least, time_batch(NULL, 0));
    return least;
}

// Warms up on ever longer batches, and counts the first that lasts about `goal` microseconds.
static double time_step(const struct bench_case *current, double goal) {
    int steps = 1;
    double elapsed = time_batch(current, steps);
    do {
        double growth = elapsed * GREATEST_GROWTH < goal ? GREATEST_GROWTH : goal / elapsed;
        steps = (int)(steps * growth / FEWEST_STEPS + 1) * FEWEST_STEPS;
        elapsed = time_batch(current, steps);
    } while (elapsed < 0.7 * goal);
    return elapsed / steps;
}

// Finds the case of `NAME[:SIZE]`, and sets `count` for it.
static const struct bench_case *select_case(const char *request) {
    size_t length = strcspn(request, ":");
    int size = request[length] ? atoi(request + length + 1) : 0;
    for (const struct bench_case *each = cases; each; each = each->next) {
        if (strlen(each->name) == length && memcmp(each->name, request, length) == 0) {
            count = each->counted ? size : size / (int)sizeof(double);
            count = count < 1 ? 1 : count;
            return each;
        }
    }
    return NULL;
}

static size_t buffer_length(const struct bench_case *current) {
    return (size_t)count * (current->blocks + current->blocks_per_rank * ranks);
}

static double measure(const struct bench_case *current, double goal) {
    double time = 0;
    wrong = stamp = root = 0;
    if (current->set_up)
        current->set_up();
    if (!current->once)
        time = time_step(current, goal);

    memset(in, 0xff, buffer_length(current) * sizeof *in);
    checking = true;
    if (current->once)
        time = time_batch(current, 1);
    else
        run_steps(current, 1);
    checking = false;

    if (current->tear_down)
        current->tear_down();
    MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_MAX, comm);
    return current->operations ? time / current->operations : time;
}

static int run_requests(char **requests, double goal) {
    MPI_Comm_size(comm, &ranks);
    left = (rank + ranks - 1) % ranks;
    right = (rank + 1) % ranks;

    size_t longest = 1;
    for (char **request = requests; *request; request++) {
        const struct bench_case *current = select_case(*request);
        if (current && buffer_length(current) > longest)
            longest = buffer_length(current);
    }
    allocate_buffers(longest);
    goal = fmax(goal, BATCH_OVER_SKEW * start_skew());

    int failures = 0;
    if (rank == 0)
        puts("ready");
    for (char **request = requests; *request; request++) {
        // Every earlier line is out before this case can crash, so the blame falls on the right one.
        fflush(stdout);
        MPI_Barrier(comm);
        const struct bench_case *current = select_case(*request);
        double time = current ? measure(current, goal) : 0;
        const char *failure = !current ? "missing" : wrong ? "wrong" : NULL;
        failures += failure != NULL;
        if (rank == 0 && failure)
            printf("%s %s\n", *request, failure);
        else if (rank == 0)
            printf("%s %.4f\n", *request, time);
    }
    fflush(stdout);
    return failures;
}

static void print_usage(void) {
    puts("usage: bench [--ms MILLISECONDS] [--first RANKS] CASE[:SIZE]...\n"
         "  --ms     how long to time each case (default 2)\n"
         "  --first  only so many ranks take part\n"
         "  SIZE is the bytes of one message or block. The cases:");
    for (const struct bench_case *each = cases; each; each = each->next)
        printf("    %s%s\n", each->name, each->counted ? " (SIZE is a number)" : "");
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_get_parent(&comm);
    if (comm != MPI_COMM_NULL) {
        spawned_main(comm);
        return MPI_Finalize();
    }
    program = argv[0];
    comm = MPI_COMM_WORLD;
    MPI_Comm_rank(comm, &rank);

    double milliseconds = 2;
    char **argument = argv + 1;
    for (; argument[0] && argument[1]; argument += 2) {
        if (strcmp(argument[0], "--ms") == 0)
            milliseconds = atof(argument[1]);
        else if (strcmp(argument[0], "--first") == 0)
            MPI_Comm_split(comm, rank < atoi(argument[1]) ? 0 : MPI_UNDEFINED, rank, &comm);
        else
            break;
    }

    int failures = 0;
    if (!*argument || **argument == '-' || !(milliseconds > 0)) {
        failures = 1;
        if (rank == 0)
            print_usage();
    } else if (comm != MPI_COMM_NULL) {
        failures = run_requests(argument, milliseconds * 1e3);
    }
    MPI_Finalize();
    return rank == 0 && failures > 0;
}
