// Mistakes with files.
#include "scenarios.h"

#define MODE (MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE)

static int items[4];
static MPI_File fh;

// 2 ranks: 0 leak: a file is never closed
SCENARIO(unclosed) {
    MPI_File_open(WORLD, "unclosed", MODE, MPI_INFO_NULL, &fh); // here
}

// 2 ranks: 120 collective-mismatch: different collective
SCENARIO(one_reads_and_one_writes) {
    MPI_File_open(WORLD, "data", MODE, MPI_INFO_NULL, &fh);
    if (rank == 0) MPI_File_read_all(fh, items, 1, MPI_INT, IGNORE); // here
    if (rank == 1) MPI_File_write_all(fh, items, 1, MPI_INT, IGNORE); // here
    MPI_File_close(&fh);
}

// 2 ranks: 0 file-race: two ranks write bytes 4 to 7 of the file data
SCENARIO(offsets_are_in_bytes) {
    MPI_File_open(WORLD, "data", MODE, MPI_INFO_NULL, &fh);
    MPI_File_write_at(fh, 4 * rank, items, 2, MPI_INT, IGNORE); // here
    MPI_File_close(&fh);
}

// 2 ranks: 120 buffer-modified: a buffer is changed
SCENARIO(buffer_changed) {
    MPI_Request request;
    MPI_File_open(WORLD, "data", MODE, MPI_INFO_NULL, &fh);
    MPI_File_iwrite_shared(fh, items, 1, MPI_INT, &request); // here
    items[0]++; // here
    MPI_Wait(&request, IGNORE);
    MPI_File_close(&fh);
}

// 2 ranks: 120 invalid-argument: was opened with MPI_MODE_WRONLY
SCENARIO(read_of_a_file_for_writing) {
    MPI_File_open(WORLD, "data", (MODE & ~MPI_MODE_RDWR) | MPI_MODE_WRONLY, MPI_INFO_NULL, &fh);
    MPI_File_read(fh, items, 1, MPI_INT, IGNORE); // here
    MPI_File_close(&fh);
}

// 2 ranks: clean
SCENARIO(asking_whether_a_file_is_there) {
    MPI_File again;
    MPI_File_delete("absent", MPI_INFO_NULL);
    MPI_File_open(WORLD, "absent", MPI_MODE_RDONLY, MPI_INFO_NULL, &fh);
    MPI_File_open(WORLD, "data", MODE, MPI_INFO_NULL, &fh);
    MPI_File_open(WORLD, "data", MODE | MPI_MODE_EXCL, MPI_INFO_NULL, &again);
    MPI_File_close(&fh);
}

// 3 ranks: clean
SCENARIO(interleaved_synchronized_and_atomic_writes) {
    MPI_Datatype spaced;
    MPI_Type_create_resized(MPI_INT, 0, size * sizeof(int), &spaced);
    MPI_Type_commit(&spaced);
    MPI_File_open(WORLD, "data", MODE, MPI_INFO_NULL, &fh);
    for (int round = 0; round < 3; round++) {
        MPI_File_set_view(fh, (rank + round) % size * sizeof(int), MPI_INT, spaced, "external32", MPI_INFO_NULL);
        MPI_File_write_all(fh, items, 4, MPI_INT, IGNORE);
        MPI_File_write_at(fh, 1, items, 2, MPI_INT, IGNORE);
        MPI_File_sync(fh);
    }
    MPI_File_set_view(fh, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    MPI_File_set_atomicity(fh, 1);
    MPI_File_write(fh, items, 4, MPI_INT, IGNORE);
    MPI_File_read_ordered_begin(fh, items, 4, MPI_INT);
    MPI_File_read_ordered_end(fh, items, IGNORE);
    MPI_File_close(&fh);
    MPI_Type_free(&spaced);
}
