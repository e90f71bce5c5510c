/* qsort as a merge sort that makes glibc's comparisons. Equal elements keep their order, and a
 * comparison that only answers `a > b` works, as on Linux. */

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))

struct order {
    size_t size;
    int (*compare)(const void *, const void *);
    int (*compare_with)(const void *, const void *, void *);
    void *argument;
};

INLINE bool is_after(const struct order *order, const char *first, const char *second) {
    return (order->compare ? order->compare(first, second) : order->compare_with(first, second, order->argument)) > 0;
}

/* Merges into `spare` and copies back, so that comparisons see only the caller's array. */
INLINE void merge(const struct order *order, size_t size, char *start, char *middle, char *end, char *spare) {
    char *left = start, *right = middle, *merged = spare;
    for (; left < middle && right < end; merged += size) {
        bool takes_right = is_after(order, left, right);
        __builtin_memcpy(merged, takes_right ? right : left, size);
        left += takes_right ? 0 : size;
        right += takes_right ? size : 0;
    }
    for (; left < middle; left += size, merged += size) __builtin_memcpy(merged, left, size);
    for (; spare < merged; spare += size, start += size) __builtin_memcpy(start, spare, size);
}

static void merge_sort(const struct order *order, char *start, size_t count, char *spare) {
    size_t half = count / 2;
    char *middle = start + half * order->size, *end = start + count * order->size;
    if (half > 1) merge_sort(order, start, half, spare);
    if (count - half > 1) merge_sort(order, middle, count - half, spare);
    /* A copy of unknown length is a call into the host. */
    switch (order->size) {
#define KNOWN_SIZE(size) case size: merge(order, size, start, middle, end, spare); break;
        KNOWN_SIZE(4) KNOWN_SIZE(8) KNOWN_SIZE(12) KNOWN_SIZE(16) KNOWN_SIZE(24) KNOWN_SIZE(32)
    default: merge(order, order->size, start, middle, end, spare);
    }
}

static void swap(char *first, char *second, size_t size) {
    for (size_t i = 0; i < size; i++) {
        char kept = first[i];
        first[i] = second[i];
        second[i] = kept;
    }
}

static void sift_down(const struct order *order, char *heap, size_t parent, size_t count) {
    size_t size = order->size;
    while (parent < count / 2) {
        size_t child = 2 * parent + 1;
        if (child + 1 < count && is_after(order, heap + (child + 1) * size, heap + child * size)) child++;
        if (!is_after(order, heap + child * size, heap + parent * size)) return;
        swap(heap + child * size, heap + parent * size, size);
        parent = child;
    }
}

/* For when no copy of the array fits in memory. glibc's sort is not stable then either. */
static void heap_sort(const struct order *order, char *start, size_t count) {
    for (size_t parent = count / 2; parent--;) sift_down(order, start, parent, count);
    while (--count) {
        swap(start, start + count * order->size, order->size);
        sift_down(order, start, 0, count);
    }
}

static void sort(struct order order, char *start, size_t count) {
    if (count < 2) return;
    char small[1024];
    int earlier_error = errno;
    char *spare = count * order.size <= sizeof small ? small : malloc(count * order.size);
    errno = earlier_error;
    if (spare)
        merge_sort(&order, start, count, spare);
    else
        heap_sort(&order, start, count);
    if (spare != small) free(spare);
}

void qsort(void *start, size_t count, size_t size, int (*compare)(const void *, const void *)) {
    sort((struct order){.size = size, .compare = compare}, start, count);
}

void qsort_r(void *start, size_t count, size_t size, int (*compare)(const void *, const void *, void *), void *argument) {
    sort((struct order){.size = size, .compare_with = compare, .argument = argument}, start, count);
}
