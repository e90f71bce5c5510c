/* What the files of this folder share. Include it first. */
#pragma once

#define _GNU_SOURCE
#include <errno.h>

/* Many calls have nothing to do with some of their arguments, which then have no names. */
#pragma clang diagnostic ignored "-Wc23-extensions"

enum { USER_ID = 1000, GROUP_ID = 1000, PAGE_BYTES = 4096 };

static inline int fail(int error) {
    errno = error;
    return -1;
}

/* The bodies of calls that can only fail. */
#define FAILS(error) { return fail(error); }
#define GIVES_NULL(error) { return fail(error), NULL; }
