/* Temporary files. Those in /tmp need no grant, and are then removed when the job ends. */

#include "files.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define PLACEHOLDER "XXXXXX"

enum { LETTERS = sizeof PLACEHOLDER - 1, ATTEMPTS = 100 };

static int make_file(const char *path, int flags) {
    return wasmpi_open(AT_FDCWD, path, (flags & ~O_ACCMODE) | O_RDWR | O_CREAT | O_EXCL, 0600, WASMPI_MPI_POSIX_OPEN_FLAGS_TEMPORARY);
}

static int make_folder(const char *path, int) { return SYSTEM_CALL(make_folder, AT_FDCWD, PATH(path), 0700, true); }
static int make_nothing(const char *path, int) { return lstat(path, &(struct stat){0}) == 0 ? fail(EEXIST) : errno == ENOENT ? 0 : -1; }

/* Fills in the placeholder that stands `suffix` bytes before the end, until `make` finds the name free. */
static int make_unique(char *name, int suffix, int make(const char *, int), int flags) {
    static const char alphabet[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    ptrdiff_t place = (ptrdiff_t)strlen(name) - suffix - LETTERS;
    if (suffix < 0 || place < 0 || memcmp(name + place, PLACEHOLDER, LETTERS)) return fail(EINVAL);
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        unsigned char random[LETTERS];
        if (getentropy(random, LETTERS)) break;
        for (int index = 0; index < LETTERS; index++) name[place + index] = alphabet[random[index] % (sizeof alphabet - 1)];
        int made = make(name, flags);
        if (made >= 0) return made;
        if (errno != EEXIST) break;
    }
    memcpy(name + place, PLACEHOLDER, LETTERS);
    return -1;
}

int mkstemp(char *name) { return make_unique(name, 0, make_file, 0); }
int mkstemps(char *name, int suffix) { return make_unique(name, suffix, make_file, 0); }
int mkostemp(char *name, int flags) { return make_unique(name, 0, make_file, flags); }
int mkostemps(char *name, int suffix, int flags) { return make_unique(name, suffix, make_file, flags); }
char *mkdtemp(char *name) { return make_unique(name, 0, make_folder, 0) ? NULL : name; }

char *mktemp(char *name) {
    if (make_unique(name, 0, make_nothing, 0)) *name = '\0';
    return name;
}

FILE *tmpfile(void) {
    char name[] = P_tmpdir "/" PLACEHOLDER;
    int file = make_unique(name, 0, make_file, 0);
    if (file < 0) return NULL;
    unlink(name);
    FILE *stream = fdopen(file, "w+");
    if (!stream) close(file);
    return stream;
}

/* What `tmpnam` names is opened as any file is, so it has to lie in a temporary folder. */
static char own_folder[] = P_tmpdir "/" PLACEHOLDER;

static void remove_own_folder(void) { rmdir(own_folder); }

static bool has_own_folder(void) {
    static bool is_made;
    if (!is_made && make_unique(own_folder, 0, make_folder, 0) == 0) is_made = true, atexit(remove_own_folder);
    return is_made;
}

char *tmpnam(char *name) {
    static char latest[L_tmpnam];
    if (!has_own_folder()) return NULL;
    name = strcat(strcpy(name ?: latest, own_folder), "/" PLACEHOLDER);
    return make_unique(name, 0, make_nothing, 0) ? NULL : name;
}

char *tempnam(const char *folder, const char *prefix) {
    if (!folder || strcmp(folder, P_tmpdir) == 0) folder = has_own_folder() ? own_folder : NULL;
    char *name;
    if (!folder || asprintf(&name, "%s/%.5s" PLACEHOLDER, folder, prefix ?: "file") < 0) return NULL;
    return make_unique(name, 0, make_nothing, 0) ? free(name), NULL : name;
}
