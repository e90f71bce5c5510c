// Fortran's strings, which have a length and are padded with blanks.
#include "entry.h"

/// The arguments of MPI_ARGV_NULL and MPI_ARGVS_NULL.
char wasmpi_no_arguments_[2];

static size_t trim(const char **text, size_t length, bool keeps_leading_blanks) {
    while (length && (*text)[length - 1] == ' ') length--;
    for (; length && **text == ' ' && !keeps_leading_blanks; length--) ++*text;
    return length;
}

char *wasmpi_trimmed(const char *text, size_t length, bool keeps_leading_blanks) {
    length = trim(&text, length, keeps_leading_blanks);
    return memcpy(wasmpi_allocate(length + 1), text, length);
}

void wasmpi_pad(char *text, size_t length, const char *written) {
    if (*written == UNWRITTEN) return;
    memcpy(memset(text, ' ', length), written, strnlen(written, length));
}

/// Strings of one length that lie `step` bytes apart.
struct strings {
    const char *first;
    size_t length, step, count;
};

static struct strings up_to_blank(const char *first, size_t length, size_t step) {
    struct strings strings = {first, length, step, 0};
    for (const char *text = first; trim(&text, length, true); text += step) strings.count++;
    return strings;
}

/// The bytes of a list that ends with null, and of its strings.
static size_t list_bytes(struct strings strings) {
    size_t pointers = strings.count + 1 + (strings.count * (strings.length + 1)) / sizeof(char *) + 1;
    return pointers * sizeof(char *);
}

static char **write_list(void *zeros, struct strings strings) {
    char **list = zeros, *room = (char *)&list[strings.count + 1];
    for (size_t i = 0; i < strings.count; i++, room += strings.length + 1) {
        const char *text = strings.first + i * strings.step;
        size_t length = trim(&text, strings.length, false);
        list[i] = memcpy(room, text, length);
    }
    return list;
}

static char **new_list(struct strings strings) { return write_list(wasmpi_allocate(list_bytes(strings)), strings); }

static bool is_null(const char *arguments) {
    return arguments == &wasmpi_no_arguments_[0] || arguments == &wasmpi_no_arguments_[1];
}

char **wasmpi_commands(const char *commands, size_t length, int count) {
    return new_list((struct strings){commands, length, length, count > 0 ? count : 0});
}

char **wasmpi_arguments(const char *arguments, size_t length) {
    return is_null(arguments) ? MPI_ARGV_NULL : new_list(up_to_blank(arguments, length, length));
}

/// Row `i` of Fortran's matrix has the arguments of command `i`.
char ***wasmpi_argument_lists(const char *arguments, size_t length, int count) {
    if (is_null(arguments) || count <= 0) return MPI_ARGVS_NULL;
    size_t bytes = count * sizeof(char **);
    for (int i = 0; i < count; i++) bytes += list_bytes(up_to_blank(arguments + i * length, length, count * length));
    char ***lists = wasmpi_allocate(bytes), *room = (char *)&lists[count];
    for (int i = 0; i < count; i++) {
        struct strings row = up_to_blank(arguments + i * length, length, count * length);
        lists[i] = write_list(room, row);
        room += list_bytes(row);
    }
    return lists;
}
