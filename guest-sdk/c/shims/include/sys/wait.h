/* Only the macros that read what system() returned: a rank has no child to wait for. */
#ifndef WASMPI_SYS_WAIT_H
#define WASMPI_SYS_WAIT_H

#define WEXITSTATUS(status) ((status) >> 8 & 255)
#define WTERMSIG(status) ((status) & 127)
#define WIFEXITED(status) (WTERMSIG(status) == 0)
#define WIFSIGNALED(status) (WTERMSIG(status) % 127 != 0)

#endif
