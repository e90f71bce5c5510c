/* The calls outside WASI that real MPI programs make. */

#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <libgen.h>
#include <mpi.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static int constructions;

__attribute__((constructor)) static void construct(void) { constructions++; }
static void say_goodbye(void) { printf("exit handler"); }

int main(int argc, char **argv, char **environment) {
    atexit(say_goodbye);
    MPI_Init(&argc, &argv);
    assert(argc == 2 && !strcmp(argv[1], "an argument") && !argv[2]);
    assert(!strcmp(environment[0], "NAME=value") && !environment[1]);

    char host[256], processor[MPI_MAX_PROCESSOR_NAME];
    int length;
    MPI_Get_processor_name(processor, &length);
    assert(!gethostname(host, sizeof host) && !strcmp(host, processor));
    assert(gethostname(host, length) == -1 && errno == ENAMETOOLONG);

    struct utsname names;
    assert(!uname(&names) && !strcmp(names.nodename, host));

    int process = getpid(), both[2];
    MPI_Allgather(&process, 1, MPI_INT, both, 1, MPI_INT, MPI_COMM_WORLD);
    assert(process > 0 && both[0] != both[1]);

    assert(!strcmp(basename((char[]){"/usr/lib/"}), "lib"));
    assert(!system(NULL) && WEXITSTATUS(system("ls")) == 255 && !popen("ls", "r"));
    assert(getpagesize() >= 4096 && signal(SIGINT, SIG_IGN) != SIG_ERR);

    cpu_set_t cores;
    assert(!sched_getaffinity(0, sizeof cores, &cores) && CPU_COUNT(&cores) == 1);
    assert(CPU_ISSET(sched_getcpu(), &cores) && !sched_setaffinity(0, sizeof cores, &cores));

    struct rusage before, after;
    struct timespec now;
    void *volatile block;
    assert(!getrusage(RUSAGE_SELF, &before) && (block = malloc(5 << 20)));
    assert(!getrusage(RUSAGE_SELF, &after) && after.ru_maxrss - before.ru_maxrss > 4000);
    assert(!clock_gettime(CLOCK_MONOTONIC_RAW, &now) && sizeof(__int16_t) == sizeof(ushort));
    assert(mmap(NULL, 100, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0) != MAP_FAILED);

    printf("%d construction, %.2Lf, ", constructions, 1.25L);
    return MPI_Finalize();
}
