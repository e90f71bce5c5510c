/* Prints what the C library computes. The output must be that of the same program under glibc. */

#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <error.h>
#include <float.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

/* Odd formats are what is tested. */
#pragma GCC diagnostic ignored "-Wformat"

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define SHOW(format, value) printf("%s = " format "\n", #value, value)

/* glibc leaves these names to programs. */
enum { PAGE_SIZE, HUGE };
extern int errno;

static uint64_t bits(void) {
    static uint64_t state = 88172645463325252;
    return state ^= state << 13, state ^= state >> 7, state ^= state << 17;
}

static void random_numbers(void) {
    SHOW("%d", rand());
    SHOW("%a", drand48());
    unsigned seeds[] = {0, 1, 42, 2147483647, 2147483648, 4294967295};
    for (unsigned *seed = seeds; seed < seeds + COUNT(seeds); seed++) {
        srand(*seed), srand48(*seed);
        for (int i = 0; i < 40; i++) printf("%ld ", i % 2 ? rand() : random());
        for (unsigned own = *seed, i = 0; i < 3; i++) SHOW("%d", rand_r(&own));
        SHOW("%a", drand48()), SHOW("%ld", lrand48()), SHOW("%ld", mrand48());
        for (size_t size = 8; size < 400; size += 28) {
            static int32_t state[100];
            char *usual = initstate(*seed, (char *)state, size);
            SHOW("%ld", random()), setstate(usual), SHOW("%ld", random());
            setstate((char *)state), SHOW("%ld", random()), setstate(usual);
        }
    }
    unsigned short state[] = {1, 2, 65535};
    SHOW("%d", seed48(state)[2]), SHOW("%a", erand48(state)), SHOW("%ld", nrand48(state));
    lcong48((unsigned short[]){1, 2, 3, 4, 5, 6, 7}), SHOW("%ld", jrand48(state)), SHOW("%ld", lrand48());
    struct drand48_data own;
    double real;
    srand48_r(123456789, &own), drand48_r(&own, &real), SHOW("%a", real);
}

static uint32_t comparisons;

static int by_first_byte(const void *first, const void *second, void *is_hasty) {
    int a = *(const char *)first, b = *(const char *)second;
    comparisons = comparisons * 31 + a * 7 + b;
    return is_hasty ? a > b : a - b;
}

static int plainly(const void *first, const void *second) { return by_first_byte(first, second, NULL); }

static void sorting(void) {
    static char items[300 * 40];
    for (size_t size = 2; size <= 40; size += 2)
        for (size_t count = 0; count < 300; count = count * 3 + 1) {
            for (size_t i = 0; i < size * count; i++) items[i] = i % size ? bits() % 128 : bits() % 9;
            size % 3 ? qsort(items, count, size, plainly) : qsort_r(items, count, size, by_first_byte, items);
            uint32_t digest = 0;
            for (size_t i = 0; i < size * count; i++) digest = digest * 31 + items[i];
            char *found = bsearch("\4", items, count, size, plainly);
            printf("%x %x %d\n", digest, comparisons, found ? (int)(found - items) : -1);
        }
}

/* A format with random flags, width and precision. */
static const char *format_for(const char *length, const char *conversions) {
    static char format[40];
    char *end = stpcpy(format, "[%");
    for (const char *flag = "#0- +"; *flag; flag++)
        if (bits() % 4 == 0) *end++ = *flag;
    if (bits() % 2) end += sprintf(end, "%d", (int)(bits() % 30 + 1));
    if (bits() % 2) end += sprintf(end, ".%d", (int)(bits() % 22));
    sprintf(end, "%s%c]", length, conversions[bits() % strlen(conversions)]);
    return format;
}

#define PRINT(length, conversions, value) ({ const char *format = format_for(length, conversions); printf("%s", format), printf(" %d\n", printf(format, value)); })

static void printing(void) {
    double edges[] = {0, -0.0, 0.5, 1.5, 2.5, 0.25, 9.5, 999.25, 0.0001, 0.00001, 100000, 1e6, 1e23, DBL_MAX, DBL_MIN, DBL_TRUE_MIN, INFINITY, -NAN, NAN};
    for (int i = 0; i < 2000; i++) {
        union { uint64_t bits; double real; } any = {bits()};
        PRINT("", "eEfFgGaA", any.real);
        PRINT("l", "efga", edges[i % COUNT(edges)]);
        double dyadic = (int)(bits() % 200000) - 1000;
        dyadic /= 1 << bits() % 24;
        PRINT("", "efg", dyadic);
        PRINT("", "efg", ldexp(any.bits >> 11, -(int)(bits() % 72)));
        PRINT("L", "efg", (long double)any.real * 0x1p-5000L);
        uint64_t integer = i % 9 ? any.bits >> bits() % 64 : 0;
        PRINT(i % 3 ? "ll" : "L", "diuoxX", (long long)integer);
        PRINT(i % 3 ? "" : i % 2 ? "h" : "hh", "diuoxX", (int)integer);
        if (i % 8) continue;
        PRINT("", "p", (void *)(uintptr_t)(uint32_t)integer);
        PRINT("", "s", i % 3 ? "some text" : NULL);
        PRINT("l", "s", L"wide text");
        PRINT(i % 3 ? "" : "l", "c", 'x');
        PRINT("", "%y!", 0);
    }
    const char *stray = "%.1f %\n%, %d\n", *unfinished = "50%", *numbered = "%3$s %1$*2$.*4$f %5$lld %3$s\n";
    printf(stray, 99.5, 7), SHOW("%d", printf(unfinished, 0)), printf(numbered, 2.75, -9, "third", 1, 1LL << 40);
    SHOW("%Le", LDBL_MIN), SHOW("%.0Lf", 0x1p16383L), SHOW("%.1100f", DBL_TRUE_MIN), SHOW("%zu", strlen("four"));
    char line[12] = "a", *volatile same = line;
    int count;
    sprintf(line, "%s, b%n", same, &count), SHOW("%s", line), SHOW("%d", count);
    SHOW("%d", snprintf(line, count, "%2000d", 1)), SHOW("[%s]", line), SHOW("%d", snprintf(NULL, 0, "%g", 1e-5));
    SHOW("%.17Lf", M_PIl * M_1_PIl + M_SQRT2l), SHOW("%d", isinf(-edges[16])), SHOW("%d", !!isnanf(NAN));
    errno = EDOM, printf("%m\n");
}

static void reading(void) {
    const char *numbers[] = {"", " +12x", "-0x1f", "0x", "0778", "z", "- 1", "9223372036854775807", "9223372036854775808 ",
                             "-9223372036854775808", "-9223372036854775809", "18446744073709551616000,", "-18446744073709551615"};
    for (size_t i = 0; i < COUNT(numbers); i++)
        for (int base = 0; base <= 36; base += base < 8 ? 8 : 2) {
            char *end;
            errno = 0, printf("%lld ", strtoll(numbers[i], &end, base)), printf("%d %s ", errno == ERANGE, end);
            errno = 0, printf("%llu ", strtoull(numbers[i], &end, base)), printf("%d %s\n", errno == ERANGE, end);
        }
    for (int i = 0; i < 1000; i++) {
        char text[60];
        int exponent = i % 2 ? bits() % 700 - 350 : bits() % 60 - 30, shift = bits() % 64;
        sprintf(text, "%llu.%03de%d", (unsigned long long)bits() >> shift, i % 3 ? i : 0, exponent);
        double scanned;
        sscanf(text, "%lf", &scanned), printf("%a %a %a\n", strtod(text, NULL), scanned, strtof(text, NULL));
    }
    SHOW("%.18Lg", strtold("0.1", NULL)), SHOW("%a", atof("0x1.00000000000018p-3")), SHOW("%a", atof("2.4703282292062328e-324"));
    for (int number; scanf("%d", &number) == 1; fflush(stdin)) SHOW("%d", number);
    if (sizeof(long) == 8 && atoi("4294967297") != 1) puts("atoi does not wrap round");
}

static void strings(void) {
    char text[400] = "", copy[400], wanted[8], *rest;
    for (int round = 0; round < 300; round++) {
        size_t length = bits() % sizeof text, few = bits() % sizeof wanted;
        for (size_t i = 0; i < length; i++) text[i] = "abA\377"[bits() % 4];
        for (size_t i = 0; i < few; i++) wanted[i] = "ab\377"[bits() % 3];
        text[length] = wanted[few] = '\0';
        char *found[] = {strstr(text, wanted), strcasestr(text, wanted), strpbrk(text, wanted), strchr(text, *wanted), strchrnul(text, 'z')};
        for (size_t i = 0; i < COUNT(found); i++) printf("%d ", found[i] ? (int)(found[i] - text) : -1);
        printf("%zu %zu %d %d ", strspn(text, wanted), strcspn(text, wanted), strcmp(text, wanted), strncmp(text, wanted, 2));
        size_t start = bits() % 20, end = start + bits() % 300;
        memcpy(copy, text, sizeof text), copy[bits() % 400] = 'y';
        rest = memchr(copy + start, 'y', end - start), printf("%d ", rest ? (int)(rest - copy) : -1);
        printf("%d %d %zu ", memcmp(text + start, copy + start, end - start), !bcmp(text, copy, end), strlen(text + (start < length ? start : 0)));
        rest = memccpy(copy, text, 'A', length), printf("%d ", rest ? (int)(rest - copy) : -1);
        for (char *token = strtok(strcpy(copy, text), wanted); token; token = strtok(NULL, wanted)) printf("%zu,", strlen(token));
        for (rest = strcpy(copy, text); rest;) printf("%zu;", strlen(strsep(&rest, wanted)));
        puts("");
    }
    int errors[] = {0, EPERM, ENOENT, EIO, EBADF, EAGAIN, ENOMEM, EACCES, EEXIST, EINVAL, EMFILE, ERANGE, ENOSYS, ENOTSUP, ETIMEDOUT, ENODATA, -1, 999};
    for (size_t i = 0; i < COUNT(errors); i++) printf("%s, ", strerror(errors[i])), puts(strerror_r(errors[i], text, sizeof text));
    for (int signal = 0; signal <= NSIG; signal++) puts(strsignal(signal));
    SHOW("[%s]", basename("/usr/lib/")), SHOW("%s", basename("a/b"));
}

static void options(void) {
    static int flag;
    static const struct option names[] = {{"size", 1, NULL, 's'}, {"silent", 0, &flag, 7}, {"all", 2, NULL, 'a'}, {0}};
    char *choices[] = {"-a", "-ab", "-n", "-n5", "-o", "-ox", "-z", "--", "-", "file", "other", "--size", "--size=3", "--sil", "--silent=1", "--all=2", "-all", "--no"};
    const char *letters[] = {"abn:o::", "+abn:o::", "-abn:o::", ":abn:o::"};
    for (int round = 0; round < 1500; round++) {
        char *words[8] = {"program"};
        int count = 1 + bits() % 7, index = -1, option;
        for (int i = 1; i < count; i++) words[i] = choices[bits() % COUNT(choices)];
        for (optind = flag = 0;; printf("%d %s %d %d %d, ", option, optarg ?: "", option == '?' ? optopt : 0, index, flag)) {
            const char *known = letters[round % 4];
            option = round % 3 ? (round % 3 == 1 ? getopt_long : getopt_long_only)(count, words, known, names, &index) : getopt(count, words, known);
            if (option == -1) break;
        }
        for (int i = 1; i < count; i++) printf("%s%s ", i == optind ? "| " : "", words[i]);
        puts("");
    }
}

static void complaints(void) {
    program_invocation_name = "folder/name", program_invocation_short_name = "name";
    error(0, ENOENT, "no %s", "file"), error_at_line(0, 0, "input", 3, "bad"), SHOW("%u", error_message_count);
    errno = EACCES, warn("open"), warnx("just %d", 1);
    errx(0, "the end");
}

int main(void) {
    random_numbers(), sorting(), printing(), reading(), strings(), options(), complaints();
    return 1;
}
