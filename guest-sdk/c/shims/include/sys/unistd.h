/* An older name. */
#include <unistd.h>
