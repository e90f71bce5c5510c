/* POSIX's 48-bit linear congruential generator. As in glibc, it starts from 0 if it is not seeded. */

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static struct drand48_data shared;

static uint64_t joined(const unsigned short parts[3]) {
    return parts[0] | (uint64_t)parts[1] << 16 | (uint64_t)parts[2] << 32;
}

static void use_standard_parameters(struct drand48_data *g) {
    g->__multiplier = 0x5deece66d;
    g->__addend = 11;
    g->__has_parameters = 1;
}

static uint64_t next(unsigned short state[3], struct drand48_data *g) {
    if (!g->__has_parameters) use_standard_parameters(g);
    uint64_t value = joined(state) * g->__multiplier + g->__addend;
    for (int part = 0; part < 3; part++) state[part] = value >> 16 * part;
    return value & ((1ull << 48) - 1);
}

/* Each kind of result comes from the generator's state or the caller's, and in a reentrant form. */
#define DRAW(type, own, given, result_of_value)                                  \
    static type draw_##own(unsigned short state[3], struct drand48_data *g) {    \
        int64_t value = next(state, g);                                          \
        return result_of_value;                                                  \
    }                                                                            \
    type own(void) { return draw_##own(shared.__state, &shared); }               \
    type given(unsigned short state[3]) { return draw_##own(state, &shared); }   \
    int given##_r(unsigned short state[3], struct drand48_data *g, type *result) { \
        *result = draw_##own(state, g);                                          \
        return 0;                                                                \
    }                                                                            \
    int own##_r(struct drand48_data *g, type *result) { return given##_r(g->__state, g, result); }

DRAW(double, drand48, erand48, value * 0x1p-48)
DRAW(long, lrand48, nrand48, value >> 17)
DRAW(long, mrand48, jrand48, (int32_t)(value >> 16))

int seed48_r(unsigned short seed[3], struct drand48_data *g) {
    memcpy(g->__previous, g->__state, sizeof g->__state);
    memcpy(g->__state, seed, sizeof g->__state);
    use_standard_parameters(g);
    return 0;
}

int srand48_r(long seed, struct drand48_data *g) {
    return seed48_r((unsigned short[]){0x330e, seed, seed >> 16}, g);
}

int lcong48_r(unsigned short parameters[7], struct drand48_data *g) {
    seed48_r(parameters, g);
    g->__multiplier = joined(parameters + 3);
    g->__addend = parameters[6];
    return 0;
}

unsigned short *seed48(unsigned short seed[3]) {
    seed48_r(seed, &shared);
    return shared.__previous;
}

void srand48(long seed) { srand48_r(seed, &shared); }
void lcong48(unsigned short parameters[7]) { lcong48_r(parameters, &shared); }
