// What lives in the guest: attributes, names, info objects, error handlers and error codes.
#include "expect.h"

static char events[16];

static void note(char event) { events[strlen(events)] = event; }

static int copy_plus_one(MPI_Comm comm, int key, void *code, void *in, void *out, int *keep) {
    (void)comm, (void)key;
    *(char **)out = (char *)in + 1;
    *keep = true;
    return *(int *)code;
}

static int note_deletion(MPI_Comm comm, int key, void *value, void *code) {
    (void)comm, (void)key;
    note(*(char *)value);
    return *(int *)code;
}

static void attributes(void) {
    static int code;
    int first, second, found;
    char *value;
    MPI_Comm original, copy;
    OK(MPI_Comm_create_keyval(copy_plus_one, note_deletion, &first, &code));
    OK(MPI_Keyval_create(MPI_DUP_FN, note_deletion, &second, &code));
    OK(MPI_Comm_dup(MPI_COMM_SELF, &original));
    OK(MPI_Comm_set_attr(original, first, "xy") ?: MPI_Comm_set_attr(original, first, "ab") ?: MPI_Attr_put(original, second, "c"));
    EXPECT_TEXT(events, "x");
    EXPECT_EQUAL(MPI_Type_set_attr(MPI_INT, first, NULL), MPI_ERR_KEYVAL);
    EXPECT_EQUAL(MPI_Comm_set_attr(original, MPI_TAG_UB, NULL), MPI_ERR_KEYVAL);

    OK(MPI_Comm_dup(original, &copy) ?: MPI_Comm_get_attr(copy, first, &value, &found));
    EXPECT(found && *value == 'b');
    OK(MPI_Comm_free(&copy));
    EXPECT_TEXT(events, "xcb");

    code = MPI_ERR_OTHER;
    EXPECT_EQUAL(MPI_Comm_dup(original, &copy), MPI_ERR_OTHER);
    EXPECT(copy == MPI_COMM_NULL);
    EXPECT_EQUAL(MPI_Comm_free(&original), MPI_ERR_OTHER);
    code = MPI_SUCCESS;
    memset(events, 0, sizeof events);
    // The attributes outlive their keys.
    OK(MPI_Comm_set_attr(MPI_COMM_SELF, first, "z") ?: MPI_Comm_free_keyval(&first) ?: MPI_Keyval_free(&second));
    OK(MPI_Comm_free(&original));
    EXPECT_TEXT(events, "ca");

    int *number;
    OK(MPI_Comm_get_attr(MPI_COMM_WORLD, MPIX_HETEROGENEOUS, &number, &found));
    EXPECT(found && *number == 0);
    OK(MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_UNIVERSE_SIZE, &number, &found));
    EXPECT(found && *number > world_size);
}

static int free_own_key(MPI_Comm comm, int key, void *value, void *state) {
    (void)comm, (void)value, (void)state;
    return MPI_Comm_free_keyval(&key);
}

static void a_callback_may_free_its_key_each_time(void) {
    int key;
    MPI_Comm first, second;
    OK(MPI_Comm_create_keyval(MPI_COMM_DUP_FN, free_own_key, &key, NULL) ?: MPI_Comm_dup(MPI_COMM_WORLD, &first));
    OK(MPI_Comm_set_attr(first, key, NULL) ?: MPI_Comm_dup(first, &second));
    OK(MPI_Comm_free(&first) ?: MPI_Comm_free(&second));
    EXPECT_EQUAL(MPI_Comm_free_keyval(&key), MPI_ERR_KEYVAL);
}

static void names(void) {
    char name[MPI_MAX_OBJECT_NAME], long_name[2 * MPI_MAX_OBJECT_NAME + 1] = "";
    int length;
    OK(MPI_Type_get_name(MPI_DOUBLE_INT, name, &length));
    EXPECT_TEXT(name, "MPI_DOUBLE_INT");
    OK(MPI_Type_get_name(MPI_C_FLOAT_COMPLEX, name, &length));
    EXPECT_TEXT(name, "MPI_C_COMPLEX");
    OK(MPI_Comm_set_name(MPI_COMM_SELF, " Latin-1: \xe9  ") ?: MPI_Comm_get_name(MPI_COMM_SELF, name, &length));
    EXPECT_TEXT(name, " Latin-1: \xe9");
    // The limit cuts this one in the middle of a character.
    for (int i = 0; i < MPI_MAX_OBJECT_NAME; i++) strcat(long_name, "é");
    OK(MPI_Comm_set_name(MPI_COMM_SELF, long_name) ?: MPI_Comm_get_name(MPI_COMM_SELF, name, &length));
    EXPECT_EQUAL(length, MPI_MAX_OBJECT_NAME - 1);
}

static void info_objects(void) {
    MPI_Info info, copy;
    char text[MPI_MAX_INFO_KEY];
    int length = 4, found;
    OK(MPI_Info_create(&info) ?: MPI_Info_set(info, "b", "1") ?: MPI_Info_set(info, "a", "2") ?: MPI_Info_set(info, "b", "longer"));
    OK(MPI_Info_dup(info, &copy) ?: MPI_Info_delete(info, "b") ?: MPI_Info_get_nthkey(copy, 0, text));
    EXPECT_TEXT(text, "b");
    OK(MPI_Info_get_string(copy, "b", &length, text, &found));
    EXPECT(found && length == 7 && !strcmp(text, "lon"));
    EXPECT_EQUAL(MPI_Info_delete(info, "b"), MPI_ERR_INFO_NOKEY);
    EXPECT_EQUAL(MPI_Info_set(info, "", "1"), MPI_ERR_INFO_KEY);

    MPI_Info stale = info;
    OK(MPI_Info_free(&info) ?: MPI_Info_create(&info));
    EXPECT_EQUAL(MPI_Info_get_nkeys(stale, &length), MPI_ERR_INFO);
    OK(MPI_Info_free(&info) ?: MPI_Info_free(&copy));
}

static MPI_Comm blamed;
static int handled;

static void remember(MPI_Comm *comm, int *code, ...) { blamed = *comm, handled = *code; }

static void error_handlers(void) {
    MPI_Errhandler handler;
    MPI_Comm parent, child;
    OK(MPI_Comm_create_errhandler(remember, &handler) ?: MPI_Comm_dup(MPI_COMM_SELF, &parent));
    OK(MPI_Comm_set_errhandler(parent, handler) ?: MPI_Errhandler_free(&handler) ?: MPI_Comm_split(parent, 0, 0, &child));
    EXPECT_EQUAL(MPI_Send(NULL, 0, MPI_INT, 41, 0, child), MPI_ERR_RANK);
    EXPECT(blamed == child && handled == MPI_ERR_RANK);
    char text[MPI_MAX_ERROR_STRING];
    OK(MPI_Error_string(handled, text, &(int){0}));
    EXPECT(strstr(text, "MPI_ERR_RANK") && strstr(text, "MPI_Send") && strstr(text, "41"));

    // A request's failure goes to the handler of its communicator.
    int two[2] = {0}, one;
    MPI_Request requests[3] = {MPI_REQUEST_NULL};
    MPI_Status statuses[3] = {{.MPI_ERROR = -1}, {.MPI_ERROR = -1}, {.MPI_ERROR = -1}};
    OK(MPI_Irecv(&one, 1, MPI_INT, 0, 0, parent, &requests[1]) ?: MPI_Isend(two, 2, MPI_INT, 0, 0, parent, &requests[2]));
    EXPECT_EQUAL(MPI_Waitall(3, requests, statuses), MPI_ERR_IN_STATUS);
    EXPECT(blamed == parent && !statuses[0].MPI_ERROR && statuses[1].MPI_ERROR == MPI_ERR_TRUNCATE && !statuses[2].MPI_ERROR);
    OK(MPI_Comm_free(&parent) ?: MPI_Comm_free(&child));
}

static void error_codes(void) {
    int class, code, found_class, *last, found;
    char text[MPI_MAX_ERROR_STRING];
    for (int predefined = MPI_SUCCESS; predefined <= MPI_ERR_ABI; predefined++) {
        OK(MPI_Error_string(predefined, text, &(int){0}));
        EXPECT(!strncmp(text, "MPI_", 4));
    }
    OK(MPI_Add_error_class(&class) ?: MPI_Add_error_code(class, &code) ?: MPI_Add_error_string(code, "no convergence"));
    OK(MPI_Error_class(code, &found_class) ?: MPI_Error_string(code, text, &(int){0}));
    OK(MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_LASTUSEDCODE, &last, &found));
    EXPECT(found_class == class && *last == class && !strcmp(text, "no convergence"));
    EXPECT(MPI_Remove_error_class(class) && MPI_Remove_error_code(code));
    OK(MPI_Remove_error_string(code) ?: MPI_Remove_error_code(code) ?: MPI_Remove_error_class(class));
    EXPECT_EQUAL(MPI_Error_class(code, &found_class), MPI_ERR_ARG);
    EXPECT_EQUAL(*last, MPI_ERR_LASTCODE);
}

int main(void) {
    start();
    attributes();
    a_callback_may_free_its_key_each_time();
    names();
    info_objects();
    error_handlers();
    error_codes();
    finish();
    EXPECT_TEXT(events, "caz");
}
