/* Adds the calls and common options of sockets that WASI leaves out. No socket ever opens. */
#ifndef WASMPI_SYS_SOCKET_H
#define WASMPI_SYS_SOCKET_H

#include <sys/cdefs.h>

#define __wasilibc_use_wasip2
#include_next <sys/socket.h>
#undef __wasilibc_use_wasip2

__BEGIN_DECLS
int socketpair(int, int, int, int[2]);
ssize_t sendmsg(int, const struct msghdr *, int);
ssize_t recvmsg(int, struct msghdr *, int);
__END_DECLS

#endif
