// Parallel I/O, to a file in the working folder. Nothing is flushed, so it measures the way to the
// page cache and back.

#include "../harness/bench.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static const char NAME[] = "bench.tmp";
/// A block is a brick whose rows have this many doubles, and whose planes have as many rows.
enum { EDGE = 32 };

static MPI_File file;
static int descriptor;

static void open_file(void) {
    int mode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
    require(MPI_File_open(comm, NAME, mode, MPI_INFO_NULL, &file) == MPI_SUCCESS);
}

static void close_file(void) { MPI_File_close(&file); }

// The ranks form a 3-D grid that is longest in the dimension that varies fastest.
static void view_brick(void) {
    int grid[3] = {0}, brick[3] = {count / (EDGE * EDGE), EDGE, EDGE}, sizes[3], starts[3];
    MPI_Dims_create(ranks, 3, grid);
    for (int axis = 2, rest = rank; axis >= 0; rest /= grid[2 - axis--]) {
        sizes[axis] = grid[2 - axis] * brick[axis];
        starts[axis] = rest % grid[2 - axis] * brick[axis];
    }
    MPI_Datatype subarray;
    MPI_Type_create_subarray(3, sizes, brick, starts, MPI_ORDER_C, MPI_DOUBLE, &subarray);
    MPI_Type_commit(&subarray);
    open_file();
    MPI_File_set_view(file, 0, MPI_DOUBLE, subarray, "native", MPI_INFO_NULL);
    MPI_Type_free(&subarray);
}

CASE(file_subarray, .blocks = 1, .set_up = view_brick, .tear_down = close_file) {
    rewrite(out, count);
    MPI_File_write_at_all(file, 0, out, count, MPI_DOUBLE, MPI_STATUS_IGNORE);
    MPI_File_read_at_all(file, 0, in, count, MPI_DOUBLE, MPI_STATUS_IGNORE);
    received(in, count, rank, 0);
}

static size_t block_bytes(void) { return count * sizeof *out; }

CASE(file_contiguous, .blocks = 1, .set_up = open_file, .tear_down = close_file) {
    MPI_Offset offset = (MPI_Offset)rank * block_bytes();
    rewrite(out, count);
    MPI_File_write_at(file, offset, out, count, MPI_DOUBLE, MPI_STATUS_IGNORE);
    MPI_File_read_at(file, offset, in, count, MPI_DOUBLE, MPI_STATUS_IGNORE);
    received(in, count, rank, 0);
}

static void open_descriptor(void) {
    open_file();
    descriptor = open(NAME, O_RDWR);
}

static void close_descriptor(void) {
    close(descriptor);
    close_file();
}

CASE(bare_pwrite, .blocks = 1, .set_up = open_descriptor, .tear_down = close_descriptor) {
    off_t offset = (off_t)rank * block_bytes();
    rewrite(out, count);
    require(pwrite(descriptor, out, block_bytes(), offset) > 0);
    require(pread(descriptor, in, block_bytes(), offset) > 0);
    received(in, count, rank, 0);
}
