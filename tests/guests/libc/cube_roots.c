/* Checks cbrt by cubing its neighbours in binary128, which has bits to spare. */

#include <assert.h>
#include <math.h>
#include <stdlib.h>

static long double cube(long double x) { return x * x * x; }

int main(void) {
    for (int i = 1; i <= 2000; i++) {
        assert(cbrt(-1.0 * i * i * i) == -i);
        double x = ldexp(1 + drand48(), i - 1000), root = cbrt(x);
        assert(cube(nextafter(root, 0)) < x && x < cube(nextafter(root, INFINITY)));
        float narrow = ldexpf(1 + drand48(), i / 10 - 100), narrow_root = cbrtf(narrow);
        assert(cube(nextafterf(narrow_root, 0)) < narrow && narrow < cube(nextafterf(narrow_root, INFINITY)));
    }
}
