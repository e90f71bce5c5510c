// Writes arrays of several types in external32, or reads them back. MPICH builds it too.
#include <complex.h>

#include "file.h"

enum { ITEMS = 12 };

/// The ranks take turns through an array whose item `i` is `value`, and has `stored` bytes in the file.
#define ARRAY(Type, datatype, stored, value)                                                   \
    do {                                                                                       \
        Type expected[ITEMS], read[ITEMS] = {0};                                               \
        int count = 0;                                                                         \
        for (int i = world_rank; i < ITEMS; i += world_size) expected[count++] = value;        \
        interleave(fh, displacement, datatype, "external32");                                  \
        OK(writes ? MPI_File_write_all(fh, expected, count, datatype, MPI_STATUS_IGNORE)       \
                  : MPI_File_read_all(fh, read, count, datatype, MPI_STATUS_IGNORE));          \
        if (!writes) EXPECT_SAME(read, expected, count);                                       \
        displacement += ITEMS * stored;                                                        \
    } while (0)

int main(int argc, char *argv[]) {
    start();
    EXPECT(argc == 3);
    bool writes = !strcmp(argv[1], "write");
    MPI_File fh;
    MPI_Offset displacement = 0;
    OK(MPI_File_open(MPI_COMM_WORLD, argv[2], writes ? MPI_MODE_CREATE | MPI_MODE_WRONLY : MPI_MODE_RDONLY, MPI_INFO_NULL, &fh));
    ARRAY(char, MPI_CHAR, 1, 'a' + i);
    ARRAY(short, MPI_SHORT, 2, -300 * i);
    ARRAY(int, MPI_INT, 4, 100000 * i);
    ARRAY(long long, MPI_LONG_LONG, 8, (3LL << 50) + i);
    ARRAY(float, MPI_FLOAT, 4, i + 0.5f);
    ARRAY(double, MPI_DOUBLE, 8, i / 3.0);
    ARRAY(double complex, MPI_C_DOUBLE_COMPLEX, 16, i + 0.25 * I);
#ifdef WASMPI
    // A long has 4 bytes in the file, and a view made of them shrinks to suit. MPICH's does not.
    ARRAY(long, MPI_LONG, 4, -70000L * i);
#endif
    OK(MPI_File_close(&fh));
    return finish();
}
