/* Replaces WASI's placeholder, which has one byte. */
#ifndef __wasilibc___typedef_sigset_t_h
#define __wasilibc___typedef_sigset_t_h

typedef struct {
    __UINT64_TYPE__ __val[16];
} sigset_t;

#endif
