/* The calls on streams that WASI's C library leaves out, or that glibc does otherwise. */

#include <errno.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <unistd.h>

/* Programs call fflush(stdin) between reads. musl drops what it has read ahead of a pipe. */
int fflush(FILE *stream) {
    int earlier_error = errno;
    if (stream && __freadahead(stream) && lseek(fileno(stream), 0, SEEK_CUR) < 0 && errno == ESPIPE) return errno = earlier_error, 0;
    /* Another name of musl's fflush. */
    return fflush_unlocked(stream);
}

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
