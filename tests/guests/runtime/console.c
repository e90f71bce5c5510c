// Uses what a launcher provides. The first argument names the scene.
#include "scenes.h"

#include <time.h>
#include <unistd.h>

static void arguments(void) {
    printf("%d of %d:", rank, size);
    for (char **word = words; *word; word++) printf(" [%s]", *word);
    printf("\n");
}

static void environment(void) {
    extern char **environ;
    for (char **variable = environ; variable && *variable; variable++) puts(*variable);
}

static void echo(void) {
    long bytes = 0;
    for (int byte; (byte = getchar()) != EOF; bytes++) putchar(byte);
    fprintf(stderr, "rank %d read %ld\n", rank, bytes);
}

// Every rank is in the middle of a line whenever another runs.
static void pieces(void) {
    for (int line = 0; line < 20; line++) {
        for (int piece = 0; piece < 3; piece++) {
            for (int letter = 0; letter < 700; letter++) putchar('a' + rank);
            fflush(stdout);
            MPI_Barrier(MPI_COMM_WORLD);
        }
        putchar('\n');
    }
}

static void turns(void) {
    for (int turn = 0; turn < size; turn++) {
        if (turn == rank) printf("%d ", rank), fflush(stdout);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    if (rank == 0) puts("end");
}

// Each line is one call, of many buffers, and the last is longer than the host keeps.
static void long_lines(void) {
    for (int line = 0; line <= 200; line++) {
        fprintf(line % 2 ? stderr : stdout, "%d%*d\n", rank, line < 200 ? 3000 : 3000000, rank);
    }
}

static void prompt(void) {
    if (rank == 0) {
        printf("how many? ");
        fflush(stdout);
        int count = 0;
        if (scanf("%d", &count) == 1) printf("%d it is\n", count);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

static void busy(void) {
    if (rank == 1) {
        printf("working...");
        fflush(stdout);
        compute_for_ever();
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

// Rank 1 writes to the other channel while rank 0's unfinished line is on show.
static void crosstalk(void) {
    if (rank == 0) printf("working..."), fflush(stdout), getchar();
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1) fprintf(stderr, "a warning\n");
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) printf("\nlast words"), exit(3);
}

static void chatter(void) {
    for (;;) printf("rank %d is still here\n", rank);
}

static void nap(void) {
    double start = MPI_Wtime();
    if (rank == 0) usleep(1000 * atoi(words[0]));
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) printf("%s\n", 1000 * (MPI_Wtime() - start) >= atoi(words[0]) ? "slept" : "woke early");
}

// Rank 0 watches the clock until rank 1, which shares its worker, has had a turn.
static void watch_clock(void) {
    if (rank == 1) MPI_Abort(MPI_COMM_WORLD, 9);
    while (time(NULL) > 0) {
    }
}

// Prints everything that a seed has to fix.
static void chance(void) {
    unsigned random = 0;
    getentropy(&random, sizeof random);
    printf("rank %d: %u %lld %.9f\n", rank, random, (long long)time(NULL), MPI_Wtime());
    usleep(random % 1000 * 100000);
    if (rank > 0) MPI_Send(&rank, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    for (int message = 1, sender; rank == 0 && message < size; message++) {
        MPI_Recv(&sender, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        printf("from %d at %.9f\n", sender, MPI_Wtime());
    }
}

// Makes and frees one of everything, again and again. It rests after a tenth, and at the end.
static void steady(void) {
    static char data[2][20000];
    int rounds = atoi(words[0]), next = (rank + 1) % size;
    for (int round = 1, sum; round <= rounds; round++) {
        MPI_Comm copy;
        MPI_Datatype type;
        MPI_Request requests[3];
        MPI_Comm_dup(MPI_COMM_WORLD, &copy);
        MPI_Type_contiguous(round % 16 ? 8 : sizeof *data, MPI_CHAR, &type);
        MPI_Type_commit(&type);
        MPI_Isend(data[0], 1, type, next, round, copy, &requests[0]);
        MPI_Irecv(data[1], 1, type, MPI_ANY_SOURCE, round, copy, &requests[1]);
        MPI_Iallreduce(&round, &sum, 1, MPI_INT, MPI_MAX, copy, &requests[2]);
        MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
        MPI_Type_free(&type);
        MPI_Comm_free(&copy);
        if (rank == 0 && round == rounds / 10) puts("warm"), usleep(100000);
    }
    if (rank == 0) puts("done"), sleep(atoi(words[1]));
}

SCENES(SCENE(arguments), SCENE(environment), SCENE(echo), SCENE(pieces), SCENE(prompt), SCENE(busy),
       SCENE(chatter), SCENE(nap), SCENE(watch_clock), SCENE(chance), SCENE(steady), SCENE(crosstalk),
       SCENE(turns), SCENE(long_lines))
