#undef __wasilibc_unmodified_upstream

/* musl's NULL is nullptr in C++, which old programs cannot use as a number. */
#define __need_NULL
#include <stddef.h>
