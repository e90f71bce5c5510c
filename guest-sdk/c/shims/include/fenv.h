/* Wasm rounds to nearest and has no exception flags. Programs name the other modes and the flags
 * without asking whether they exist, so they do, and the calls fail that would need them. */
#ifndef WASMPI_FENV_H
#define WASMPI_FENV_H

#include <sys/cdefs.h>
#include_next <fenv.h>

#define FE_INVALID 1
#define FE_DIVBYZERO 4
#define FE_OVERFLOW 8
#define FE_UNDERFLOW 16
#define FE_INEXACT 32
#undef FE_ALL_EXCEPT
#define FE_ALL_EXCEPT 61

#define FE_DOWNWARD 0x400
#define FE_UPWARD 0x800
#define FE_TOWARDZERO 0xc00

#ifdef _GNU_SOURCE
__BEGIN_DECLS
int feenableexcept(int);
int fedisableexcept(int);
int fegetexcept(void);
__END_DECLS
#endif

#endif
