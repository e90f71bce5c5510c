/* The macros of glibc's headers that programs borrow. */
#ifndef WASMPI_SYS_CDEFS_H
#define WASMPI_SYS_CDEFS_H

#ifdef __cplusplus
#define __BEGIN_DECLS extern "C" {
#define __END_DECLS }
#else
#define __BEGIN_DECLS
#define __END_DECLS
#endif

#define __P(parameters) parameters
#define __THROW
#define __CONCAT(first, second) first##second
#define __STRING(text) #text
#define __GNUC_PREREQ(major, minor) (__GNUC__ * 65536 + __GNUC_MINOR__ >= (major) * 65536 + (minor))
#define __always_inline __inline __attribute__((__always_inline__))

#endif
