/* PATH_MAX and its kin, where some programs look for them. */
#include <limits.h>
