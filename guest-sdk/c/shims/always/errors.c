/* Translates the host's errors. */

#include <errno.h>
#include <wasi/api.h>
#include <wasmpi_host.h>

#define E(name) [__WASI_ERRNO_##name] = E##name

static const unsigned char on_linux[] = {
    E(2BIG), E(ACCES), E(ADDRINUSE), E(ADDRNOTAVAIL), E(AFNOSUPPORT), E(AGAIN), E(ALREADY), E(BADF), E(BADMSG), E(BUSY),
    E(CANCELED), E(CHILD), E(CONNABORTED), E(CONNREFUSED), E(CONNRESET), E(DEADLK), E(DESTADDRREQ), E(DOM), E(DQUOT),
    E(EXIST), E(FAULT), E(FBIG), E(HOSTUNREACH), E(IDRM), E(ILSEQ), E(INPROGRESS), E(INTR), E(INVAL), E(IO), E(ISCONN),
    E(ISDIR), E(LOOP), E(MFILE), E(MLINK), E(MSGSIZE), E(MULTIHOP), E(NAMETOOLONG), E(NETDOWN), E(NETRESET),
    E(NETUNREACH), E(NFILE), E(NOBUFS), E(NODEV), E(NOENT), E(NOEXEC), E(NOLCK), E(NOLINK), E(NOMEM), E(NOMSG),
    E(NOPROTOOPT), E(NOSPC), E(NOSYS), E(NOTCONN), E(NOTDIR), E(NOTEMPTY), E(NOTRECOVERABLE), E(NOTSOCK), E(NOTSUP),
    E(NOTTY), E(NXIO), E(OVERFLOW), E(OWNERDEAD), E(PERM), E(PIPE), E(PROTO), E(PROTONOSUPPORT), E(PROTOTYPE), E(RANGE),
    E(ROFS), E(SPIPE), E(SRCH), E(STALE), E(TIMEDOUT), E(TXTBSY), E(XDEV),
};

int wasmpi_errno(int error) { return (unsigned)error < sizeof on_linux ? on_linux[error] : EIO; }
