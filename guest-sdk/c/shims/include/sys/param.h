/* Programs rely on what glibc's brings along. */
#include_next <sys/param.h>

#include <signal.h>
#include <sys/types.h>
