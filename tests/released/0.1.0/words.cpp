// Static constructors and containers. With an argument, an exception that nobody catches.
#include <mpi.h>

#include <cstdio>
#include <map>
#include <string>
#include <vector>

static std::map<int, std::string> words = {{0, "one"}, {1, "three"}, {2, "eleven"}};

int main(int argc, char **) {
    int rank, size;
    MPI_Init(nullptr, nullptr);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const std::string &own = words.at(argc > 1 ? -1 : rank);
    int length = own.size();
    std::vector<int> lengths(size), starts(size + 1);
    MPI_Allgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, MPI_COMM_WORLD);
    for (int i = 0; i < size; i++) starts[i + 1] = starts[i] + lengths[i];
    std::string all(starts.back(), ' ');
    MPI_Gatherv(own.data(), length, MPI_CHAR, all.data(), lengths.data(), starts.data(), MPI_CHAR, 0, MPI_COMM_WORLD);
    if (rank == 0) std::puts(all.c_str());
    return MPI_Finalize();
}
