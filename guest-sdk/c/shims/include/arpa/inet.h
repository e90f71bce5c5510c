/* Adds the older conversions of addresses. */
#ifndef WASMPI_ARPA_INET_H
#define WASMPI_ARPA_INET_H

#include <sys/cdefs.h>
#include_next <arpa/inet.h>

__BEGIN_DECLS
in_addr_t inet_addr(const char *);
char *inet_ntoa(struct in_addr);
__END_DECLS

#endif
