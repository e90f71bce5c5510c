// Every form of access, the pointers, views and representations, and each error.
#include "file.h"

enum { COUNT = 5 };

/// Waits for the `request` that `call` starts.
#define WAITED(call) (call ?: MPI_Wait(&request, &status))

/// Does the form numbered `form`, at the individual pointer or at the same offset.
#define OWN_FORMS(verb)                                                                                          \
    static int verb##_own(MPI_File fh, int form, int *items) {                                                   \
        MPI_Status status;                                                                                       \
        MPI_Request request;                                                                                     \
        MPI_Offset at = form * COUNT;                                                                            \
        OK(form == 0   ? MPI_File_##verb(fh, items, COUNT, MPI_INT, &status)                                     \
           : form == 1 ? MPI_File_##verb##_all_c(fh, items, COUNT, MPI_INT, &status)                             \
           : form == 2 ? WAITED(MPI_File_i##verb(fh, items, COUNT, MPI_INT, &request))                           \
           : form == 3 ? WAITED(MPI_File_i##verb##_all(fh, items, COUNT, MPI_INT, &request))                     \
           : form == 4 ? MPI_File_##verb##_all_begin(fh, items, COUNT, MPI_INT) ?: MPI_File_##verb##_all_end(fh, items, &status) \
           : form == 5 ? MPI_File_##verb##_at(fh, at, items, COUNT, MPI_INT, &status)                            \
           : form == 6 ? MPI_File_##verb##_at_all(fh, at, items, COUNT, MPI_INT, &status)                        \
           : form == 7 ? WAITED(MPI_File_i##verb##_at_c(fh, at, items, COUNT, MPI_INT, &request))                \
           : form == 8 ? WAITED(MPI_File_i##verb##_at_all(fh, at, items, COUNT, MPI_INT, &request))              \
                       : MPI_File_##verb##_at_all_begin(fh, at, items, COUNT, MPI_INT)                           \
                         ?: MPI_File_##verb##_at_all_end(fh, items, &status));                                   \
        return count_of(&status, MPI_INT);                                                                       \
    }
OWN_FORMS(read)
OWN_FORMS(write)

static void own_pointers(const char *datarep) {
    enum { FORMS = 10, MOVING_FORMS = 5 };
    MPI_File fh = scratch_file("own");
    interleave(fh, 0, MPI_INT, datarep);
    int items[COUNT], all[FORMS * COUNT * MAX_RANKS + 1];
    for (int form = 0; form < FORMS; form++) {
        for (int i = 0; i < COUNT; i++) items[i] = (form * COUNT + i) * world_size + world_rank;
        EXPECT_EQUAL(write_own(fh, form, items), COUNT);
    }
    EXPECT_EQUAL(OFFSET_FROM(MPI_File_get_position, fh), MOVING_FORMS * COUNT);
    OK(MPI_File_seek(fh, -MOVING_FORMS * COUNT, MPI_SEEK_CUR));
    for (int form = 0; form < FORMS; form++) {
        EXPECT_EQUAL(read_own(fh, form, items), COUNT);
        for (int i = 0; i < COUNT; i++) EXPECT_EQUAL(items[i], (form * COUNT + i) * world_size + world_rank);
    }
    OK(MPI_File_sync(fh));
    OK(MPI_File_set_view(fh, 0, MPI_INT, MPI_INT, datarep, MPI_INFO_NULL));
    MPI_Status status;
    int total = FORMS * COUNT * world_size;
    all[total] = -1;
    OK(MPI_File_read(fh, all, total + 1, MPI_INT, &status));
    EXPECT_EQUAL(count_of(&status, MPI_INT), total);
    EXPECT_EQUAL(OFFSET_FROM(MPI_File_get_position, fh), total);
    for (int i = 0; i <= total; i++) EXPECT_EQUAL(all[i], i < total ? i : -1);
    OK(MPI_File_close(&fh));
    EXPECT(fh == MPI_FILE_NULL);
}

static void shared_pointer(void) {
    MPI_File fh = scratch_file("shared");
    MPI_Status status;
    MPI_Request request;
    int read[2], sum, expected = world_size * (world_size - 1);
    OK(MPI_File_set_atomicity(fh, true));
    OK(MPI_File_get_atomicity(fh, &sum));
    EXPECT(sum);
    OK(MPI_File_set_view(fh, 3, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
    OK(MPI_File_write_shared(fh, &world_rank, 1, MPI_INT, &status));
    OK(WAITED(MPI_File_iwrite_shared(fh, &world_rank, 1, MPI_INT, &request)));
    OK(MPI_File_write_ordered(fh, &world_rank, 1, MPI_INT, &status));
    OK(MPI_File_write_ordered_begin(fh, &(int){-world_rank}, 1, MPI_INT) ?: MPI_File_write_ordered_end(fh, NULL, &status));
    EXPECT_EQUAL(OFFSET_FROM(MPI_File_get_position_shared, fh), 4 * world_size);
    OK(MPI_Barrier(MPI_COMM_WORLD));
    OK(MPI_File_seek_shared(fh, -4 * world_size, MPI_SEEK_END));
    OK(MPI_File_read_shared(fh, &read[0], 1, MPI_INT, &status));
    OK(WAITED(MPI_File_iread_shared(fh, &read[1], 1, MPI_INT, &request)));
    OK(MPI_Allreduce(&(int){read[0] + read[1]}, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD));
    EXPECT_EQUAL(sum, expected);
    OK(MPI_File_read_ordered(fh, &read[0], 1, MPI_INT, &status));
    OK(MPI_File_read_ordered_begin(fh, &read[1], 1, MPI_INT) ?: MPI_File_read_ordered_end(fh, &read[1], &status));
    EXPECT(read[0] == world_rank && read[1] == -world_rank);

    MPI_File log;
    MPI_Offset displacement;
    MPI_Datatype etype, filetype;
    char datarep[MPI_MAX_DATAREP_STRING];
    OK(MPI_File_open(MPI_COMM_WORLD, "ufs:shared", MPI_MODE_WRONLY | MPI_MODE_APPEND | MPI_MODE_SEQUENTIAL, MPI_INFO_NULL, &log));
    OK(MPI_File_write_ordered(log, "x", 1, MPI_CHAR, &status));
    OK(MPI_File_set_view(log, MPI_DISPLACEMENT_CURRENT, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
    OK(MPI_File_get_view(log, &displacement, &etype, &filetype, datarep));
    EXPECT_EQUAL(displacement, 3 + 17 * world_size);
    EXPECT_EQUAL(MPI_File_write(log, read, 1, MPI_INT, &status), MPI_ERR_UNSUPPORTED_OPERATION);
    OK(MPI_File_close(&log));
    OK(MPI_File_close(&fh));
}

static void sizes_and_views(void) {
    const MPI_Offset far = 5LL << 30;
    MPI_File fh = scratch_file("far");
    MPI_Datatype spaced = spaced_int(), etype, filetype;
    OK(MPI_File_set_view(fh, far, MPI_INT, spaced, "native", MPI_INFO_NULL));
    OK(MPI_Type_free(&spaced));
    OK(MPI_File_write_at_all(fh, world_rank, &world_rank, 1, MPI_INT, MPI_STATUS_IGNORE));
    OK(MPI_File_sync(fh));
    EXPECT_EQUAL(OFFSET_FROM(MPI_File_get_size, fh), far + 8 * world_size - 4);
    EXPECT_EQUAL(OFFSET_FROM(MPI_File_get_byte_offset, fh, 3), far + 24);
    int last;
    OK(MPI_File_seek(fh, -1, MPI_SEEK_END));
    OK(MPI_File_read(fh, &last, 1, MPI_INT, MPI_STATUS_IGNORE));
    EXPECT_EQUAL(last, world_size - 1);

    MPI_Offset displacement;
    MPI_Aint extent;
    char text[MPI_MAX_INFO_VAL];
    OK(MPI_File_get_view(fh, &displacement, &etype, &filetype, text));
    OK(MPI_File_get_type_extent(fh, filetype, &extent));
    EXPECT(displacement == far && etype == MPI_INT && extent == 8 && !strcmp(text, "native"));
    OK(MPI_Type_free(&filetype));
    OK(MPI_File_set_size(fh, 10));
    OK(MPI_File_preallocate(fh, 5));
    EXPECT_EQUAL(OFFSET_FROM(MPI_File_get_size, fh), 10);
    OK(MPI_File_preallocate(fh, 500));
    EXPECT_EQUAL(OFFSET_FROM(MPI_File_get_size, fh), 500);

    MPI_Info info;
    MPI_Group group;
    int number;
    OK(MPI_File_get_info(fh, &info) ?: MPI_Info_get(info, "filename", sizeof text - 1, text, &number));
    EXPECT_TEXT(text, "far");
    OK(MPI_File_set_info(fh, info) ?: MPI_Info_free(&info));
    OK(MPI_File_get_group(fh, &group) ?: MPI_Group_size(group, &number) ?: MPI_Group_free(&group));
    EXPECT_EQUAL(number, world_size);
    OK(MPI_File_get_amode(MPI_File_f2c(MPI_File_c2f(fh)), &number));
    EXPECT(number & MPI_MODE_EXCL);
    OK(MPI_File_close(&fh));
}

// A representation in which an int is six decimal digits.
static int digits_extent(MPI_Datatype datatype, MPI_Aint *extent, void *state) {
    *extent = *(int *)state;
    return datatype != MPI_INT;
}

static int write_digits(void *items, MPI_Datatype datatype, int count, void *stored, MPI_Offset position, void *state) {
    for (int i = 0, width = *(int *)state; i < count; i++)
        for (int place = width, value = ((int *)items)[position + i]; place--; value /= 10)
            ((char *)stored)[i * width + place] = '0' + value % 10;
    return datatype != MPI_INT || ((int *)items)[position] < 0;
}

static int read_digits(void *items, MPI_Datatype datatype, int count, void *stored, MPI_Offset position, void *state) {
    for (int i = 0, width = *(int *)state; i < count; i++) {
        char digits[16] = {0};
        ((int *)items)[position + i] = atoi(memcpy(digits, (char *)stored + i * width, width));
    }
    return datatype != MPI_INT;
}

static void representations(void) {
    static int width = 6;
    OK(MPI_Register_datarep("digits", read_digits, write_digits, digits_extent, &width));
    EXPECT_EQUAL(MPI_Register_datarep("digits", NULL, NULL, digits_extent, NULL), MPI_ERR_DUP_DATAREP);
    MPI_File fh = scratch_file("digits");
    interleave(fh, 0, MPI_INT, "digits");
    // One rank's failure leaves no other waiting.
    int item = world_rank ? 7 : -1, outcome = world_rank ? MPI_SUCCESS : MPI_ERR_CONVERSION;
    MPI_Request request;
    EXPECT_EQUAL(MPI_File_write_at_all(fh, 0, &item, 1, MPI_INT, MPI_STATUS_IGNORE), outcome);
    EXPECT_EQUAL(MPI_File_iwrite_at_all(fh, 0, &item, 1, MPI_INT, &request) ?: MPI_Wait(&request, MPI_STATUS_IGNORE), outcome);
    OK(MPI_File_write_all(fh, &(int){120 + world_rank}, 1, MPI_INT, MPI_STATUS_IGNORE));
    EXPECT_EQUAL(MPI_File_write(fh, &(double){0}, 1, MPI_DOUBLE, MPI_STATUS_IGNORE), MPI_ERR_CONVERSION);
    MPI_Status status;
    int read[2] = {0};
    OK(MPI_File_read_at_all(fh, 0, read, 2, MPI_INT, &status));
    EXPECT(count_of(&status, MPI_INT) == 1 && read[0] == 120 + world_rank && read[1] == 0);
    char text[7] = {0};
    OK(MPI_File_set_view(fh, 6 * world_rank, MPI_CHAR, MPI_CHAR, "external32", MPI_INFO_NULL));
    OK(MPI_File_read(fh, text, 6, MPI_CHAR, &status));
    EXPECT(!strncmp(text, "000", 3) && atoi(text) == 120 + world_rank);
    MPI_Datatype padded;
    MPI_Aint extent;
    OK(MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 8}, (MPI_Datatype[]){MPI_DOUBLE, MPI_LONG}, &padded));
    OK(MPI_File_get_type_extent(fh, padded, &extent) ?: MPI_Type_free(&padded));
    EXPECT_EQUAL(extent, 12);
    if (sizeof(long) > 4) EXPECT_EQUAL(MPI_File_write(fh, &(long){-1UL >> 1}, 1, MPI_LONG, &status), MPI_ERR_CONVERSION);
    OK(MPI_File_close(&fh));
}

static int handled;
static void note(MPI_File *fh, int *code, ...) { handled = *fh == MPI_FILE_NULL ? -*code : *code; }

static void errors(void) {
    MPI_File fh = scratch_file("errors"), other;
    MPI_Status status;
    int item = 0;
#define OPEN(name, amode) MPI_File_open(MPI_COMM_WORLD, name, amode, MPI_INFO_NULL, &other)
    EXPECT_EQUAL(OPEN("own", MPI_MODE_RDONLY), MPI_ERR_NO_SUCH_FILE);
    EXPECT_EQUAL(OPEN("errors", MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_WRONLY), MPI_ERR_FILE_EXISTS);
    EXPECT_EQUAL(OPEN(".", MPI_MODE_RDONLY), MPI_ERR_BAD_FILE);
    EXPECT_EQUAL(OPEN("errors", MPI_MODE_RDONLY | MPI_MODE_CREATE), MPI_ERR_AMODE);
    EXPECT_EQUAL(OPEN("errors", MPI_MODE_CREATE), MPI_ERR_AMODE);
    EXPECT_EQUAL(MPI_File_delete("absent", MPI_INFO_NULL), MPI_ERR_NO_SUCH_FILE);
    if (world_size > 1) {
        EXPECT_EQUAL(OPEN(world_rank ? "one" : "another", MPI_MODE_CREATE | MPI_MODE_WRONLY), MPI_ERR_NOT_SAME);
        EXPECT_EQUAL(MPI_File_set_size(fh, world_rank), MPI_ERR_NOT_SAME);
    }
    OK(OPEN("errors", MPI_MODE_RDONLY));
    EXPECT_EQUAL(MPI_File_write(other, &item, 1, MPI_INT, &status), MPI_ERR_READ_ONLY);
    OK(MPI_File_close(&other) ?: OPEN("/dev/null", MPI_MODE_WRONLY));
    OK(MPI_File_write_all(other, &item, 1, MPI_INT, &status) ?: MPI_File_sync(other));
    EXPECT_EQUAL(MPI_File_read(other, &item, 1, MPI_INT, &status), MPI_ERR_ACCESS);
    MPI_File closed = other;
    OK(MPI_File_close(&other));
    EXPECT_EQUAL(MPI_File_sync(closed), MPI_ERR_FILE);
    EXPECT_EQUAL(MPI_File_read(MPI_FILE_NULL, &item, 1, MPI_INT, &status), MPI_ERR_FILE);
    EXPECT_EQUAL(MPI_File_write_at(fh, -1, &item, 1, MPI_INT, &status), MPI_ERR_ARG);
    EXPECT_EQUAL(MPI_File_write_at(fh, INT64_MAX, &item, 1, MPI_INT, &status), MPI_ERR_ARG);
    EXPECT_EQUAL(MPI_File_write(fh, &item, -1, MPI_INT, &status), MPI_ERR_COUNT);
    EXPECT_EQUAL(MPI_File_write(fh, NULL, 1, MPI_INT, &status), MPI_ERR_BUFFER);
    EXPECT_EQUAL(MPI_File_seek(fh, -1, MPI_SEEK_SET), MPI_ERR_ARG);
    EXPECT_EQUAL(MPI_File_read_all_end(fh, &item, &status), MPI_ERR_IO);
    EXPECT_EQUAL(MPI_File_set_view(fh, 0, MPI_INT, MPI_SHORT, "native", MPI_INFO_NULL), MPI_ERR_TYPE);
    MPI_Datatype twice;
    OK(MPI_Type_vector(2, 1, world_rank ? 2 : 0, MPI_INT, &twice));
    EXPECT_EQUAL(MPI_File_set_view(fh, 0, MPI_INT, twice, "native", MPI_INFO_NULL), MPI_ERR_IO);
    MPI_Datatype backwards;
    OK(MPI_Type_create_indexed_block(3, 1, (int[]){0, 5, 2}, MPI_INT, &backwards));
    OK(OPEN("errors", MPI_MODE_RDONLY));
    OK(MPI_File_set_view(other, 0, MPI_INT, twice, "native", MPI_INFO_NULL));
    EXPECT_EQUAL(MPI_File_set_view(other, 0, MPI_INT, backwards, "native", MPI_INFO_NULL), MPI_ERR_IO);
    OK(MPI_File_close(&other) ?: MPI_Type_free(&twice) ?: MPI_Type_free(&backwards));
    EXPECT_EQUAL(MPI_File_set_view(fh, 0, MPI_INT, MPI_INT, "ebcdic", MPI_INFO_NULL), MPI_ERR_UNSUPPORTED_DATAREP);

    MPI_Errhandler errhandler;
    OK(MPI_File_create_errhandler(note, &errhandler) ?: MPI_File_set_errhandler(MPI_FILE_NULL, errhandler));
    OK(MPI_Errhandler_free(&errhandler));
    OPEN("absent", MPI_MODE_RDONLY);
    EXPECT_EQUAL(handled, -MPI_ERR_NO_SUCH_FILE);
    MPI_File_seek(fh, 0, 0);
    EXPECT_EQUAL(handled, -MPI_ERR_NO_SUCH_FILE);
    OK(OPEN("errors", MPI_MODE_RDONLY));
    MPI_File_seek(other, 0, 0);
    EXPECT_EQUAL(handled, MPI_ERR_ARG);
    OK(MPI_File_close(&other) ?: MPI_File_close(&fh));
}

int main(void) {
    start();
    representations();
    const char *datareps[] = {"native", "internal", "external32", "digits"};
    for (int i = 0; i < 4; i++) own_pointers(datareps[i]);
    shared_pointer();
    sizes_and_views();
    errors();
    return finish();
}
