/* rand and random, with glibc's numbers: an additive lagged Fibonacci generator, seeded by the
 * minimal standard one. The word before a state holds its kind and position for setstate. */

#include <errno.h>
#include <stdint.h>
#include <stdlib.h>

enum { KINDS = 5, DEFAULT_WORDS = 32, WARM_UP_ROUNDS = 10 };

static const struct {
    int least_bytes, degree, separation;
} kinds[KINDS] = {{8, 0, 0}, {32, 7, 3}, {64, 15, 1}, {128, 31, 3}, {256, 63, 1}};

static uint32_t congruential_step(uint32_t value) { return value * 1103515245 + 12345; }

static int32_t next(struct random_data *g) {
    if (!g->rand_deg) return g->state[0] = congruential_step(g->state[0]) & INT32_MAX;
    uint32_t sum = (uint32_t)*g->fptr + (uint32_t)*g->rptr;
    *g->fptr = sum;
    if (++g->fptr == g->end_ptr) g->fptr = g->state;
    if (++g->rptr == g->end_ptr) g->rptr = g->state;
    return sum >> 1;
}

static void use_state(struct random_data *g, char *bytes, int kind, int position) {
    int32_t *state = (int32_t *)bytes + 1;
    int degree = kinds[kind].degree, separation = kinds[kind].separation;
    *g = (struct random_data){.fptr = state + (degree ? (position + separation) % degree : 0),
                              .rptr = state + position,
                              .state = state,
                              .rand_type = kind,
                              .rand_deg = degree,
                              .rand_sep = separation,
                              .end_ptr = state + degree};
}

static void save_position(const struct random_data *g) {
    if (g->state) g->state[-1] = g->rand_type + KINDS * (g->rptr - g->state);
}

static int invalid(void) {
    errno = EINVAL;
    return -1;
}

int random_r(struct random_data *g, int32_t *result) {
    *result = next(g);
    return 0;
}

int srandom_r(unsigned seed, struct random_data *g) {
    int32_t word = g->state[0] = seed ?: 1;
    for (int i = 1; i < g->rand_deg; i++) {
        word = (int64_t)word * 16807 % INT32_MAX;
        if (word < 0) word += INT32_MAX;
        g->state[i] = word;
    }
    use_state(g, (char *)(g->state - 1), g->rand_type, 0);
    for (int i = 0; i < WARM_UP_ROUNDS * g->rand_deg; i++) next(g);
    return 0;
}

int initstate_r(unsigned seed, char *bytes, size_t size, struct random_data *g) {
    int kind = KINDS - 1;
    while (kind >= 0 && size < (size_t)kinds[kind].least_bytes) kind--;
    if (kind < 0) return invalid();
    save_position(g);
    use_state(g, bytes, kind, 0);
    srandom_r(seed, g);
    save_position(g);
    return 0;
}

int setstate_r(char *bytes, struct random_data *g) {
    save_position(g);
    uint32_t saved = *(uint32_t *)bytes, kind = saved % KINDS, position = saved / KINDS;
    if (position && position >= (uint32_t)kinds[kind].degree) return invalid();
    use_state(g, bytes, kind, position);
    return 0;
}

static struct random_data *shared(void) {
    static int32_t words[DEFAULT_WORDS];
    static struct random_data generator;
    if (!generator.state) initstate_r(1, (char *)words, sizeof words, &generator);
    return &generator;
}

/* A program may define either name of a pair, so neither calls the other. */
long random(void) { return next(shared()); }
int rand(void) { return next(shared()); }
void srandom(unsigned seed) { srandom_r(seed, shared()); }
void srand(unsigned seed) { srandom_r(seed, shared()); }

char *initstate(unsigned seed, char *bytes, size_t size) {
    char *previous = (char *)(shared()->state - 1);
    return initstate_r(seed, bytes, size, shared()) ? NULL : previous;
}

char *setstate(char *bytes) {
    char *previous = (char *)(shared()->state - 1);
    return setstate_r(bytes, shared()) ? NULL : previous;
}

/* Three steps give 11, 10 and 10 bits. */
int rand_r(unsigned *seed) {
    int result = 0;
    for (int step = 0; step < 3; step++) {
        *seed = congruential_step(*seed);
        result = result << 10 ^ (*seed >> 16 & (step ? 1023 : 2047));
    }
    return result;
}
