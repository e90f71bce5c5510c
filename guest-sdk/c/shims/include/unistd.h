/* Declares a call that older C libraries for WASI leave out. */
#include_next <unistd.h>

#if defined(_GNU_SOURCE) || defined(_BSD_SOURCE)
#ifdef __cplusplus
extern "C"
#endif
int getpagesize(void);
#endif
