/* A rank reaches others only through MPI: no socket opens, and no name resolves. */

#include "posix.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <stdio.h>
#include <sys/socket.h>

int socket(int, int, int) FAILS(EACCES)
int socketpair(int, int, int, int[2]) FAILS(EACCES)
int bind(int, const struct sockaddr *, socklen_t) FAILS(ENOTSOCK)
int connect(int, const struct sockaddr *, socklen_t) FAILS(ENOTSOCK)
int listen(int, int) FAILS(ENOTSOCK)
int getsockname(int, struct sockaddr *, socklen_t *) FAILS(ENOTSOCK)
int getpeername(int, struct sockaddr *, socklen_t *) FAILS(ENOTSOCK)
int setsockopt(int, int, int, const void *, socklen_t) FAILS(ENOTSOCK)
ssize_t sendto(int, const void *, size_t, int, const struct sockaddr *, socklen_t) FAILS(ENOTSOCK)
ssize_t recvfrom(int, void *, size_t, int, struct sockaddr *, socklen_t *) FAILS(ENOTSOCK)
ssize_t sendmsg(int, const struct msghdr *, int) FAILS(ENOTSOCK)
ssize_t recvmsg(int, struct msghdr *, int) FAILS(ENOTSOCK)
int sendmmsg(int, struct mmsghdr *, unsigned, unsigned) FAILS(ENOTSOCK)
int recvmmsg(int, struct mmsghdr *, unsigned, unsigned, struct timespec *) FAILS(ENOTSOCK)

int getifaddrs(struct ifaddrs **list) { return *list = NULL, 0; }
void freeifaddrs(struct ifaddrs *) {}
unsigned if_nametoindex(const char *) { return fail(ENODEV), 0; }
char *if_indextoname(unsigned, char *) GIVES_NULL(ENXIO)
struct if_nameindex *if_nameindex(void) GIVES_NULL(ENOSYS)
void if_freenameindex(struct if_nameindex *) {}

in_addr_t inet_addr(const char *text) {
    struct in_addr address;
    return inet_aton(text, &address) ? address.s_addr : (in_addr_t)-1;
}

char *inet_ntoa(struct in_addr address) {
    static char text[INET_ADDRSTRLEN];
    return (char *)inet_ntop(AF_INET, &address, text, sizeof text);
}

#define NO_NETWORK "A rank has no network"

int *__h_errno_location(void) {
    static int error = HOST_NOT_FOUND;
    return &error;
}

const char *gai_strerror(int) { return NO_NETWORK; }
const char *hstrerror(int) { return NO_NETWORK; }
void herror(const char *prefix) { fprintf(stderr, "%s%s" NO_NETWORK "\n", prefix ?: "", prefix ? ": " : ""); }
int getaddrinfo(const char *, const char *, const struct addrinfo *, struct addrinfo **) { return EAI_FAIL; }
void freeaddrinfo(struct addrinfo *) {}
int getnameinfo(const struct sockaddr *, socklen_t, char *, socklen_t, char *, socklen_t, int) { return EAI_FAIL; }

static int no_host(struct hostent **result, int *error) { return *result = NULL, *error = HOST_NOT_FOUND, ENOENT; }
int gethostbyname_r(const char *, struct hostent *, char *, size_t, struct hostent **result, int *error) { return no_host(result, error); }
int gethostbyname2_r(const char *, int, struct hostent *, char *, size_t, struct hostent **result, int *error) { return no_host(result, error); }
int gethostbyaddr_r(const void *, socklen_t, int, struct hostent *, char *, size_t, struct hostent **result, int *error) { return no_host(result, error); }
int getservbyname_r(const char *, const char *, struct servent *, char *, size_t, struct servent **result) { return *result = NULL, ENOENT; }
int getservbyport_r(int, const char *, struct servent *, char *, size_t, struct servent **result) { return *result = NULL, ENOENT; }

#define EMPTY_DATABASE(name)                                   \
    void set##name##ent(int) {}                                \
    void end##name##ent(void) {}                               \
    struct name##ent *get##name##ent(void) GIVES_NULL(ENOENT)

EMPTY_DATABASE(host)
EMPTY_DATABASE(net)
EMPTY_DATABASE(proto)
EMPTY_DATABASE(serv)

struct hostent *gethostbyname(const char *) GIVES_NULL(ENOENT)
struct hostent *gethostbyname2(const char *, int) GIVES_NULL(ENOENT)
struct hostent *gethostbyaddr(const void *, socklen_t, int) GIVES_NULL(ENOENT)
struct netent *getnetbyname(const char *) GIVES_NULL(ENOENT)
struct netent *getnetbyaddr(uint32_t, int) GIVES_NULL(ENOENT)
struct protoent *getprotobyname(const char *) GIVES_NULL(ENOENT)
struct protoent *getprotobynumber(int) GIVES_NULL(ENOENT)
struct servent *getservbyname(const char *, const char *) GIVES_NULL(ENOENT)
struct servent *getservbyport(int, const char *) GIVES_NULL(ENOENT)
