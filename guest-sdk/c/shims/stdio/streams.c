/* The calls on streams that WASI's C library leaves out. */

#include <stdio.h>

/* The one thread always gets the lock. */
void flockfile(FILE *stream) { (void)stream; }
void funlockfile(FILE *stream) { (void)stream; }
int ftrylockfile(FILE *stream) { return (void)stream, 0; }

/* glibc's too only flushes. */
int fcloseall(void) { return fflush(NULL); }

char *gets(char *line) {
    size_t length = 0;
    int byte;
    while ((byte = getchar()) != '\n' && byte != EOF) line[length++] = byte;
    if (byte == EOF && (!length || ferror(stdin))) return NULL;
    line[length] = '\0';
    return line;
}
