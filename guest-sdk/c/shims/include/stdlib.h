/* All of Linux's <stdlib.h>, with what glibc's brings along. */
#ifndef WASMPI_STDLIB_H
#define WASMPI_STDLIB_H

#include <__functions_malloc.h>
#include <features.h>
#if defined(_GNU_SOURCE) || defined(_BSD_SOURCE)
#include <alloca.h>
#include <stdint.h>
#include <sys/types.h>
#endif

/* Only GNU programs get qsort_r from glibc, and others may have one of their own. */
#ifndef _GNU_SOURCE
#define qsort_r __hidden_qsort_r
#endif
#include <wasmpi_linux_begin.h>
#include_next <stdlib.h>
#include <wasmpi_linux_end.h>
#undef qsort_r

#if defined(_GNU_SOURCE) || defined(_BSD_SOURCE)
__BEGIN_DECLS

struct random_data {
    int32_t *fptr, *rptr, *state;
    int rand_type, rand_deg, rand_sep;
    int32_t *end_ptr;
};

int random_r(struct random_data *, int32_t *);
int srandom_r(unsigned, struct random_data *);
int initstate_r(unsigned, char *, size_t, struct random_data *);
int setstate_r(char *, struct random_data *);

struct drand48_data {
    unsigned short __state[3], __previous[3], __addend, __has_parameters;
    uint64_t __multiplier;
};

int drand48_r(struct drand48_data *, double *);
int erand48_r(unsigned short[3], struct drand48_data *, double *);
int lrand48_r(struct drand48_data *, long *);
int nrand48_r(unsigned short[3], struct drand48_data *, long *);
int mrand48_r(struct drand48_data *, long *);
int jrand48_r(unsigned short[3], struct drand48_data *, long *);
int srand48_r(long, struct drand48_data *);
int seed48_r(unsigned short[3], struct drand48_data *);
int lcong48_r(unsigned short[7], struct drand48_data *);

char *ecvt(double, int, int *, int *);
char *fcvt(double, int, int *, int *);
char *gcvt(double, int, char *);

uint32_t arc4random(void);
void arc4random_buf(void *, size_t);
uint32_t arc4random_uniform(uint32_t);

__END_DECLS
#endif

typedef int (*__compar_fn_t)(const void *, const void *);
#ifdef _GNU_SOURCE
typedef __compar_fn_t comparison_fn_t;
#endif

#endif
