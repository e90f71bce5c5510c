// Spawned ranks that go wrong, outlive their parents, or come and go many times. Children play their
// parent's scene.
#include <unistd.h>

#include "runtime/scenes.h"

/// The intercommunicator between the first ranks and so many children. True in a child.
static int fork_world(int ranks, MPI_Comm *both) {
    MPI_Comm_get_parent(both);
    if (*both != MPI_COMM_NULL) return 1;
    MPI_Comm_spawn(words[-2], words - 1, ranks, MPI_INFO_NULL, 0, MPI_COMM_WORLD, both, MPI_ERRCODES_IGNORE);
    return 0;
}

/// `in_turn ROUNDS RANKS`: each child touches 4 MiB, and sends from there.
static void in_turn(void) {
    enum { BYTES = 4 << 20, SENT = 200000 };
    char *data = memset(malloc(BYTES), 1, BYTES);
    for (int round = atoi(words[0]); round > 0; round--) {
        MPI_Comm both;
        int is_child = fork_world(atoi(words[1]), &both);
        MPI_Bcast(data, SENT, MPI_CHAR, !is_child ? 0 : rank ? MPI_PROC_NULL : MPI_ROOT, both);
        MPI_Comm_disconnect(&both);
        if (is_child) return;
    }
}

static void orphans(void) {
    MPI_Comm both;
    int is_child = fork_world(3, &both), *universe;
    MPI_Comm_disconnect(&both);
    if (!is_child) return;
    usleep(100000);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_UNIVERSE_SIZE, &universe, &(int){0});
    printf("%d of %d in %d\n", rank, size, *universe);
}

static void too_many(void) {
    MPI_Comm first, second;
    if (!fork_world(2, &first)) fork_world(2, &second);
    MPI_Barrier(first);
}

/// `start PROGRAM [KEY VALUE]...`
static void start(void) {
    MPI_Comm both;
    MPI_Info info;
    MPI_Info_create(&info);
    for (char **pair = words + 1; *pair; pair += 2) MPI_Info_set(info, pair[0], pair[1]);
    MPI_Comm_spawn(words[0], (char *[]){"show", NULL}, 1, info, 0, MPI_COMM_WORLD, &both, MPI_ERRCODES_IGNORE);
}

static void show(void) {
    char line[80];
    printf("%s: %s", getenv("GREETING"), fgets(line, sizeof line, fopen("note", "r")));
}

static void both_receive(void) {
    MPI_Comm both;
    fork_world(1, &both);
    if (rank == 0) MPI_Recv(NULL, 0, MPI_INT, 0, 7, both, MPI_STATUS_IGNORE);
}

static void child_leaves(void) {
    MPI_Comm both;
    if (!fork_world(1, &both)) MPI_Barrier(both);
}

static void nobody_connects(void) {
    char port[MPI_MAX_PORT_NAME];
    MPI_Comm both;
    MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &both);
}

static void child_traps(void) {
    MPI_Comm both;
    if (fork_world(1, &both)) abort();
    MPI_Barrier(both);
}

static void child_grows(void) {
    MPI_Comm both;
    if (fork_world(1, &both)) printf("%p", malloc(200 << 20));
}

static void child_computes(void) {
    MPI_Comm both;
    if (fork_world(1, &both)) compute_for_ever();
}

static void wrong_type(void) {
    MPI_Comm both;
    if (fork_world(1, &both)) MPI_Send(&(int){1}, 1, MPI_INT, 0, 0, both);
    else MPI_Recv(&(float){0}, 1, MPI_FLOAT, 0, 0, both, MPI_STATUS_IGNORE), MPI_Comm_free(&both);
}

/// The child ends in the middle of a send, which its parent receives after many others have run.
static void unfinished_send(void) {
    enum { BYTES = 1 << 20 };
    static char data[BYTES];
    MPI_Comm both, later;
    if (fork_world(1, &both)) {
        MPI_Bcast(data, 1, MPI_CHAR, 0, both);
        if (*data) MPI_Isend(memset(data, 7, BYTES), BYTES, MPI_CHAR, 0, 0, both, &(MPI_Request){0});
        exit(0);
    }
    MPI_Bcast("y", 1, MPI_CHAR, MPI_ROOT, both);
    for (int round = 0; round < 300; round++) {
        fork_world(1, &later);
        MPI_Bcast("", 1, MPI_CHAR, MPI_ROOT, later);
        MPI_Comm_free(&later);
    }
    MPI_Recv(data, BYTES, MPI_CHAR, 0, 0, both, MPI_STATUS_IGNORE);
    printf("%d\n", data[BYTES - 1]);
}

/// Each child ends with a send, a receive, a window and a file unfinished. It says whether its send
/// seemed complete, which only the end of an earlier child's could make it.
static void untidy(void) {
    enum { BYTES = 4 << 20 };
    char *data = memset(malloc(BYTES), 1, BYTES);
    int is_complete, completed = 0;
    for (int round = 0; round < 300; round++) {
        MPI_Comm both;
        MPI_Request send;
        if (fork_world(1, &both)) {
            MPI_Issend(data, 100000, MPI_CHAR, 0, 0, both, &send);
            MPI_Test(&send, &is_complete, MPI_STATUS_IGNORE);
            MPI_Irecv(data + BYTES - 1, 1, MPI_CHAR, 0, 0, both, &(MPI_Request){0});
            MPI_Win_create(data, BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &(MPI_Win){0});
            MPI_File_open(MPI_COMM_WORLD, "/dev/null", MPI_MODE_WRONLY, MPI_INFO_NULL, &(MPI_File){0});
            MPI_Send(&is_complete, 1, MPI_INT, 0, 1, both);
            return;
        }
        if (rank == 0) {
            MPI_Recv(&is_complete, 1, MPI_INT, 0, 1, both, MPI_STATUS_IGNORE);
            completed += is_complete;
            if (!words[0]) MPI_Recv(data, BYTES, MPI_CHAR, 0, 0, both, MPI_STATUS_IGNORE);
        }
        MPI_Comm_free(&both);
    }
    if (rank == 0) printf("%d\n", completed);
}

static void leave(void *in, void *inout, int *count, MPI_Datatype *datatype) {
    (void)in, (void)inout, (void)count, (void)datatype;
    exit(0);
}

/// The parent exits from an operator, while a second spawn waits for the first child's room.
static void exit_in_spawn(void) {
    MPI_Comm both, all;
    MPI_Op op;
    int is_child = fork_world(1, &both), sum;
    MPI_Intercomm_merge(both, is_child, &all);
    MPI_Op_create(leave, 1, &op);
    MPI_Ireduce(&rank, &sum, 1, MPI_INT, op, 0, all, &(MPI_Request){0});
    if (is_child) usleep(100000);
    else fork_world(1, &both), abort();
}

/// `soft NUMBERS`: up to four ranks of one command, and two of another.
static void soft(void) {
    MPI_Comm both;
    MPI_Info infos[2] = {MPI_INFO_NULL, MPI_INFO_NULL};
    int codes[6];
    MPI_Comm_get_parent(&both);
    if (both != MPI_COMM_NULL) return;
    MPI_Info_create(infos);
    MPI_Info_set(*infos, "soft", words[0]);
    MPI_Comm_spawn_multiple(2, (char *[]){words[-2], words[-2]}, (char **[]){words - 1, words - 1}, (int[]){4, 2}, infos, 0,
                            MPI_COMM_WORLD, &both, codes);
    for (int i = 0; i < 6 && rank == 0; i++) putchar(codes[i] == MPI_SUCCESS ? '+' : codes[i] == MPI_ERR_SPAWN ? '-' : '?');
}

/// Rank 0 stays outside MPI until rank 1 has given up, and then accepts it.
static void impatient(void) {
    char port[MPI_MAX_PORT_NAME], cause[MPI_MAX_ERROR_STRING];
    MPI_Comm both;
    MPI_Info info;
    if (rank == 0) MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Bcast(port, sizeof port, MPI_CHAR, 0, MPI_COMM_WORLD);
    if (rank == 0) {
        for (int has_come = 0; !has_come; usleep(1000)) MPI_Iprobe(1, 0, MPI_COMM_WORLD, &has_come, MPI_STATUS_IGNORE);
        MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &both);
        return;
    }
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Info_create(&info);
    for (char **timeout = (char *[]){"soon", "0.05", "1e300", NULL}; *timeout; timeout++) {
        MPI_Info_set(info, "timeout", *timeout);
        if (!timeout[1]) MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
        int code = MPI_Comm_connect(port, info, 0, MPI_COMM_SELF, &both);
        MPI_Error_string(code, cause, &(int){0});
        puts(code ? cause : "connected");
    }
}

SCENES(SCENE(in_turn), SCENE(orphans), SCENE(too_many), SCENE(start), SCENE(show), SCENE(both_receive), SCENE(child_leaves),
       SCENE(nobody_connects), SCENE(child_traps), SCENE(child_grows), SCENE(child_computes), SCENE(wrong_type),
       SCENE(unfinished_send), SCENE(untidy), SCENE(exit_in_spawn), SCENE(soft), SCENE(impatient))
