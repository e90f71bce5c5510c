/* Adds the request for a terminal's size, which progress bars make. It always fails. */
#include_next <sys/ioctl.h>

#define __NEED_struct_winsize
#include <bits/alltypes.h>

#define TIOCGWINSZ 0x5413
