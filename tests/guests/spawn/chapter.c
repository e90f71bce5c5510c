// Dynamic processes as the standard describes them. A spawned rank plays the part that its first
// argument names.
#include <unistd.h>

#include "c/expect.h"

static char *program;

static int class_of(int code) {
    MPI_Error_class(code, &code);
    return code;
}

#define FAILS(call, class, words)                    \
    do {                                             \
        char cause[MPI_MAX_ERROR_STRING];            \
        int code = call;                             \
        EXPECT_EQUAL(class_of(code), class);         \
        MPI_Error_string(code, cause, &(int){0});    \
        if (!strstr(cause, words)) puts(cause);      \
        EXPECT(strstr(cause, words));                \
    } while (0)

static int attribute(int key) {
    int *value, found;
    OK(MPI_Comm_get_attr(MPI_COMM_WORLD, key, &value, &found));
    return *value;
}

static MPI_Comm spawn(char *part, int ranks, MPI_Comm parents) {
    MPI_Comm children;
    OK(MPI_Comm_spawn(program, (char *[]){part, NULL}, ranks, MPI_INFO_NULL, 0, parents, &children, MPI_ERRCODES_IGNORE));
    return children;
}

/// Uses an intercommunicator for messages, collectives, new communicators and a window.
static void collaborate(MPI_Comm both, bool is_high) {
    enum { LONG = 40000 };
    static long sent[LONG], got[LONG];
    struct team sides = team_of(both, is_high);
    int count = 0;
    OK(MPI_Allreduce(&(int){1}, &count, 1, MPI_INT, MPI_SUM, both));
    EXPECT_EQUAL(count, sides.peers);

    MPI_Comm merged, again;
    OK(MPI_Intercomm_merge(both, is_high, &merged));
    struct team all = team_of(merged, 0);
    EXPECT_EQUAL(all.rank, sides.rank + is_high * sides.peers);
    int next = (all.rank + 1) % all.size, previous = (all.rank + all.size - 1) % all.size;
    sent[LONG - 1] = -all.rank;
    OK(MPI_Sendrecv(sent, LONG, MPI_LONG, next, 0, got, LONG, MPI_LONG, previous, 0, merged, MPI_STATUS_IGNORE));
    EXPECT_EQUAL(got[LONG - 1], -previous);

    int process = getpid(), neighbour;
    OK(MPI_Sendrecv(&process, 1, MPI_INT, next, 0, &neighbour, 1, MPI_INT, previous, 0, merged, MPI_STATUS_IGNORE));
    EXPECT(process != neighbour);

    MPI_Group group;
    OK(MPI_Comm_group(merged, &group));
    OK(MPI_Comm_create_from_group(group, "again", MPI_INFO_NULL, MPI_ERRORS_RETURN, &again));
    MPI_Win window;
    long exposed = 0, own = -7 - all.rank;
    OK(MPI_Win_create(&exposed, sizeof exposed, 1, MPI_INFO_NULL, again, &window) ?: MPI_Win_fence(0, window));
    OK(MPI_Put(&own, 1, MPI_LONG, next, 0, 1, MPI_LONG, window) ?: MPI_Win_fence(0, window));
    EXPECT_EQUAL(exposed, -7 - previous);
    OK(MPI_Win_free(&window) ?: MPI_Group_free(&group) ?: MPI_Comm_free(&again) ?: MPI_Comm_free(&merged));
}

static void check_own_world(int application) {
    MPI_Session session;
    MPI_Group group;
    int size, rank;
    OK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session));
    OK(MPI_Group_from_session_pset(session, "mpi://WORLD", &group));
    OK(MPI_Group_size(group, &size) ?: MPI_Group_rank(group, &rank));
    EXPECT(size == world_size && rank == world_rank);
    OK(MPI_Group_free(&group) ?: MPI_Session_finalize(&session));
    EXPECT_EQUAL(attribute(MPI_APPNUM), application);
}

/// One group accepts and the other connects, at a port that both find by its name.
static MPI_Comm meet(MPI_Comm own, bool accepts) {
    char port[MPI_MAX_PORT_NAME] = "";
    int root = team_of(own, 0).size - 1;
    bool is_root = team_of(own, 0).rank == root;
    MPI_Comm both;
    if (!accepts) {
        while (is_root && MPI_Lookup_name("meeting", MPI_INFO_NULL, port)) usleep(1000);
        OK(MPI_Comm_connect(is_root ? port : NULL, MPI_INFO_NULL, root, own, &both));
        return both;
    }
    if (is_root) OK(MPI_Open_port(MPI_INFO_NULL, port) ?: MPI_Publish_name("meeting", MPI_INFO_NULL, port));
    OK(MPI_Comm_accept(port, MPI_INFO_NULL, root, own, &both));
    if (is_root) OK(MPI_Unpublish_name("meeting", MPI_INFO_NULL, port) ?: MPI_Close_port(port));
    return both;
}

static void play(MPI_Comm parent, int count, char **arguments) {
    char name[MPI_MAX_OBJECT_NAME], *part = arguments[1];
    OK(MPI_Comm_get_name(parent, name, &(int){0}));
    EXPECT_TEXT(name, "MPI_COMM_PARENT");
    if (!strcmp(part, "first") || !strcmp(part, "second")) {
        EXPECT_EQUAL(world_size, 5);
        check_own_world(world_rank >= 2);
        EXPECT_EQUAL(count, world_rank >= 2 ? 4 : 2);
        if (world_rank >= 2) EXPECT(!*arguments[2] && !strcmp(arguments[3], "two words"));
    } else if (!strcmp(part, "parent")) {
        MPI_Comm children = spawn("child", 2, MPI_COMM_WORLD);
        collaborate(children, false);
        OK(MPI_Comm_disconnect(&children));
    } else if (!strcmp(part, "server") || !strcmp(part, "client")) {
        MPI_Comm both = meet(MPI_COMM_WORLD, *part == 's');
        collaborate(both, *part == 's');
        OK(MPI_Comm_disconnect(&both));
    }
    collaborate(parent, true);
    OK(MPI_Comm_disconnect(&parent) ?: MPI_Comm_get_parent(&parent));
    EXPECT(parent == MPI_COMM_NULL);
}

static void spawns(char *other) {
    MPI_Comm children;
    int codes[6] = {-1, -1, -1, -1, -1, -1}, root = world_size - 1;
    char **arguments[] = {(char *[]){"first", NULL}, (char *[]){"second", "", "two words", NULL}};
    OK(MPI_Comm_spawn_multiple(world_rank == root ? 2 : -1, (char *[]){program, other}, arguments, (int[]){2, 3},
                               (MPI_Info[]){MPI_INFO_NULL, MPI_INFO_NULL}, root, MPI_COMM_WORLD, &children, codes));
    EXPECT_SAME(codes, ((int[]){0, 0, 0, 0, 0, -1}), 6);
    collaborate(children, false);
    OK(MPI_Comm_disconnect(&children));

    // Every rank at once, and each of those has children too.
    children = spawn("parent", 1, MPI_COMM_SELF);
    collaborate(children, false);
    OK(MPI_Comm_disconnect(&children));

    MPI_Comm worlds[] = {spawn("server", 2, MPI_COMM_WORLD), spawn("client", 3, MPI_COMM_WORLD)};
    for (int i = 0; i < 2; i++) collaborate(worlds[i], false), OK(MPI_Comm_disconnect(&worlds[i]));
}

static void refusals(void) {
    MPI_Comm made = MPI_COMM_WORLD;
    MPI_Info info;
    int codes[2] = {0};
    FAILS(MPI_Comm_spawn("absent", NULL, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &made, codes), MPI_ERR_SPAWN, "\"absent\" is neither");
    EXPECT(made == MPI_COMM_NULL && (world_rank > 0 || class_of(codes[1]) == MPI_ERR_SPAWN));
    FAILS(MPI_Comm_spawn(program, NULL, 1 << 30, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &made, NULL), MPI_ERR_SPAWN, "--universe-size");
    OK(MPI_Info_create(&info) ?: MPI_Info_set(info, "wdir", "/etc"));
    FAILS(MPI_Comm_spawn(program, NULL, 1, info, 0, MPI_COMM_WORLD, &made, NULL), MPI_ERR_SPAWN, "\"/etc\" is not a folder");
    OK(MPI_Info_set(info, "host", "elsewhere"));
    FAILS(MPI_Comm_spawn(program, NULL, 1, info, 0, MPI_COMM_WORLD, &made, NULL), MPI_ERR_SPAWN, "no node named \"elsewhere\"");
    OK(MPI_Info_free(&info));

    char port[MPI_MAX_PORT_NAME];
    OK(MPI_Open_port(MPI_INFO_NULL, port) ?: MPI_Publish_name(port, MPI_INFO_NULL, port));
    FAILS(MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &made), MPI_ERR_PORT, "none accepts");
    FAILS(MPI_Publish_name(port, MPI_INFO_NULL, port), MPI_ERR_SERVICE, "published already");
    FAILS(MPI_Unpublish_name(port, MPI_INFO_NULL, "another"), MPI_ERR_SERVICE, "not published for");
    OK(MPI_Unpublish_name(port, MPI_INFO_NULL, port) ?: MPI_Close_port(port));
    FAILS(MPI_Lookup_name(port, MPI_INFO_NULL, port), MPI_ERR_NAME, "has published");
    FAILS(MPI_Close_port(port), MPI_ERR_PORT, "not an open port");
    FAILS(MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &made), MPI_ERR_PORT, "not an open port");
    FAILS(MPI_Comm_join(3, &made), MPI_ERR_UNSUPPORTED_OPERATION, "needs a socket");
}

static void mistakes(void) {
    MPI_Comm made;
    FAILS(MPI_Comm_spawn(program, NULL, -1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &made, NULL), MPI_ERR_ARG, "negative");
    FAILS(MPI_Comm_spawn(program, NULL, 1, MPI_INFO_NULL, world_size, MPI_COMM_WORLD, &made, NULL), MPI_ERR_ROOT, "root");
    OK(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN));
    FAILS(MPI_Comm_spawn(program, ((char *[]){"caf\xe9", NULL}), 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, &made, NULL), MPI_ERR_ARG, "UTF-8");
}

static void fortran_compiler(void) {
    MPI_Info info;
    int truth = -1, falsehood = 0, is_set;
    OK(MPI_Abi_get_fortran_info(&info) ?: MPI_Abi_get_fortran_booleans(4, &truth, &falsehood, &is_set));
    EXPECT(info == MPI_INFO_NULL && !is_set);
    FAILS(MPI_Abi_set_fortran_booleans(4, &truth, &falsehood), MPI_ERR_ABI, ".TRUE.");
    OK(MPI_Abi_set_fortran_booleans(4, &(int){1}, &falsehood) ?: MPI_Abi_get_fortran_booleans(4, &truth, &falsehood, &is_set));
    EXPECT(is_set && truth == 1 && falsehood == 0);
    OK(MPI_Info_create(&info) ?: MPI_Info_set(info, "mpi_integer_size", "8"));
    FAILS(MPI_Abi_set_fortran_info(info), MPI_ERR_ABI, "mpi_integer_size is 8");
    OK(MPI_Info_set(info, "mpi_integer_size", "4") ?: MPI_Abi_set_fortran_info(info));
    FAILS(MPI_Abi_set_fortran_info(info), MPI_ERR_ABI, "already");
    OK(MPI_Info_free(&info) ?: MPI_Abi_get_fortran_info(&info) ?: MPI_Info_get_nkeys(info, &is_set) ?: MPI_Info_free(&info));
    EXPECT_EQUAL(is_set, 1);
}

/// The first ranks may be given a second build of this program, to spawn beside their own.
int main(int count, char **arguments) {
    MPI_Comm parent;
    start();
    program = arguments[0];
    EXPECT(attribute(MPI_UNIVERSE_SIZE) > world_size);
    OK(MPI_Comm_get_parent(&parent));
    if (parent != MPI_COMM_NULL) {
        play(parent, count, arguments);
        return MPI_Finalize();
    }
    spawns(count > 1 ? arguments[1] : program);
    refusals();
    if (!getenv("IS_CHECKED")) mistakes();
    fortran_compiler();
    return finish();
}
