// External procedures that gfortran's libraries have, and flang's lack.
#include <omp.h>
#include <time.h>

static struct tm local_now(void) { return *localtime(&(time_t){time(NULL)}); }

__attribute__((weak)) void itime_(int values[3]) {
    struct tm now = local_now();
    values[0] = now.tm_hour, values[1] = now.tm_min, values[2] = now.tm_sec;
}

__attribute__((weak)) void idate_(int values[3]) {
    struct tm now = local_now();
    values[0] = now.tm_mday, values[1] = now.tm_mon + 1, values[2] = now.tm_year + 1900;
}

/// For programs that declare OpenMP's functions themselves.
#define EXTERNAL(type, name) __attribute__((weak)) type name##_(void) { return name(); }
EXTERNAL(int, omp_get_max_threads)
EXTERNAL(int, omp_get_num_threads)
EXTERNAL(int, omp_get_thread_num)
EXTERNAL(int, omp_get_num_procs)
EXTERNAL(double, omp_get_wtime)

__attribute__((weak)) void omp_set_num_threads_(const int *count) { omp_set_num_threads(*count); }
