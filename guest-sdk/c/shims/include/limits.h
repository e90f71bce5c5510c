/* The limits that glibc has. It has no page size here, and programs use that name for their own. */
#include_next <limits.h>

#undef PAGESIZE
#undef PAGE_SIZE

#if defined(_POSIX_C_SOURCE) || defined(_XOPEN_SOURCE) || defined(_GNU_SOURCE) || defined(_BSD_SOURCE)
#define LINE_MAX 2048
#define LOGIN_NAME_MAX 256
#define MAX_CANON 255
#define MAX_INPUT 255
#define PIPE_BUF 4096
#define SEM_VALUE_MAX 0x7fffffff
#endif
