/* Declares what WASI leaves out. */
#ifndef WASMPI_SYS_STAT_H
#define WASMPI_SYS_STAT_H

#include_next <sys/stat.h>

#include <sys/cdefs.h>

#define ACCESSPERMS 0777
#define ALLPERMS 07777
#define DEFFILEMODE 0666

__BEGIN_DECLS
mode_t umask(mode_t);
int mkfifo(const char *, mode_t);
int mkfifoat(int, const char *, mode_t);
int mknod(const char *, mode_t, dev_t);
int mknodat(int, const char *, mode_t, dev_t);
__END_DECLS

#endif
