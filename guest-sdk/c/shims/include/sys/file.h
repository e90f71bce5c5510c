/* glibc's brings <fcntl.h> with it. */
#include_next <sys/file.h>

#include <fcntl.h>
