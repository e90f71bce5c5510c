// Asks every kind of communicator whether it is heterogeneous. The second argument has a letter for
// each of four ranks; equal letters stand for equal representations. Rank 0 prints them all.

#include "world.h"

static const char *letters;

static int is_mixed(int ranks) {
    for (int one = 0; one < size; one++)
        for (int other = 0; other < size; other++)
            if ((ranks >> one & ranks >> other & 1) && letters[one] != letters[other])
                return 1;
    return 0;
}

static int asked(MPI_Comm comm) {
    int flag = -1, found = 0, *attribute;
    MPIX_Comm_is_heterogeneous(comm, &flag);
    MPI_Comm_get_attr(comm, MPIX_HETEROGENEOUS, &attribute, &found);
    EXPECT(found && *attribute == flag);
    return flag;
}

// The answer of `comm`, which a copy of it must share. Frees it.
static int answer(MPI_Comm comm) {
    MPI_Comm copy;
    MPI_Comm_dup(comm, &copy);
    int flag = asked(comm);
    EXPECT(asked(copy) == flag);
    MPI_Comm_free(&copy);
    MPI_Comm_free(&comm);
    return flag;
}

static void print_representation(MPI_Comm comm, int member) {
    MPI_Info info;
    MPIX_Comm_get_representation(comm, member, &info);
    const char *keys[] = {"byte_order", "long_size", "long_double_format"};
    for (int i = 0; i < 3; i++) {
        char value[32];
        int length = sizeof value, found;
        MPI_Info_get_string(info, keys[i], &length, value, &found);
        EXPECT(found);
        printf("%s%c", value, i < 2 ? ' ' : '\n');
    }
    MPI_Info_free(&info);
}

static void halves(int left) {
    int is_left = left >> rank & 1, own = is_left ? left : 15 ^ left;
    MPI_Comm half, inter, comm;
    MPI_Comm_split(world, is_left, rank, &half);
    EXPECT(asked(half) == is_mixed(own));

    MPI_Intercomm_create(half, 0, world, __builtin_ctz(15 ^ own), 0, &inter);
    EXPECT(asked(inter) == is_mixed(15));
    MPI_Intercomm_merge(inter, is_left, &comm);
    EXPECT(answer(comm) == is_mixed(15));

    int leaders = 1 << __builtin_ctz(own) | 1 << __builtin_ctz(15 ^ own);
    MPI_Comm_split(inter, leaders >> rank & 1 ? 0 : MPI_UNDEFINED, 0, &comm);
    EXPECT(comm == MPI_COMM_NULL || answer(comm) == is_mixed(leaders));

    MPI_Group group, remote;
    MPI_Comm_group(half, &group);
    MPI_Comm_remote_group(inter, &remote);
    MPI_Comm_create(world, group, &comm);
    EXPECT(answer(comm) == is_mixed(own));
    MPI_Comm_create_group(world, group, is_left, &comm);
    EXPECT(answer(comm) == is_mixed(own));
    MPI_Comm_create_from_group(group, "half", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    EXPECT(answer(comm) == is_mixed(own));
    MPI_Intercomm_create_from_groups(group, 0, remote, 0, "both", MPI_INFO_NULL,
                                     MPI_ERRORS_ARE_FATAL, &comm);
    EXPECT(answer(comm) == is_mixed(15));
    MPI_Group_free(&group);
    MPI_Group_free(&remote);
    MPI_Comm_free(&inter);
    MPI_Comm_free(&half);
}

static void topologies(void) {
    MPI_Comm grid, comm;
    MPI_Cart_create(world, 2, (int[]){2, 2}, (int[]){1, 1}, 0, &grid);
    MPI_Cart_sub(grid, (int[]){1, 0}, &comm);
    EXPECT(answer(comm) == is_mixed(rank % 2 ? 0xa : 0x5));
    EXPECT(answer(grid) == is_mixed(15));

    MPI_Graph_create(world, 2, (int[]){1, 2}, (int[]){1, 0}, 0, &comm);
    EXPECT(rank >= 2 || answer(comm) == is_mixed(3));
    MPI_Dist_graph_create_adjacent(world, 1, &previous, MPI_UNWEIGHTED, 1, &next, MPI_UNWEIGHTED,
                                   MPI_INFO_NULL, 0, &comm);
    EXPECT(answer(comm) == is_mixed(15));
}

int main(int argc, char **argv) {
    EXPECT(argc == 3);
    open_world(argv);
    letters = argv[2];

    EXPECT(asked(world) == is_mixed(15));
    EXPECT(asked(MPI_COMM_SELF) == 0);
    EXPECT(answer(communicator_of(session, "mpi://SELF")) == 0);
    // The world model has no byte order of its own to choose.
    if (big_ranks == 0)
        EXPECT(asked(MPI_COMM_WORLD) == is_mixed(15));
    for (int left = 1; left < 8; left++)
        halves(left);
    topologies();

    MPI_Comm reversed;
    MPI_Request request;
    MPI_Comm_idup(world, &reversed, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT(answer(reversed) == is_mixed(15));

    MPI_Comm_split(world, 0, -rank, &reversed);
    for (int member = size - 1; rank == 0 && member >= 0; member--)
        print_representation(reversed, member);
    MPI_Info info;
    MPI_Comm_set_errhandler(reversed, MPI_ERRORS_RETURN);
    EXPECT(error_class(MPIX_Comm_get_representation(reversed, size, &info)) == MPI_ERR_RANK);
    MPI_Comm_free(&reversed);
    return close_world();
}
