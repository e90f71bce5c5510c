// Integers, pointers and text, as in the programs that courses set.

#include "kernels.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int *shuffled(void) {
    int *keys = (int *)out;
    for (int i = 0; i < count; i++)
        keys[i] = scrambled(i + stamp) >> 1;
    return keys;
}

static void require_sorted(const int *keys) {
    for (int i = 1; checking && i < count; i++)
        require(keys[i - 1] <= keys[i]);
}

static void sort_range(int *keys, int *spare, int length) {
    if (length < 2)
        return;
    int middle = length / 2, i = 0, j = middle;
    sort_range(keys, spare, middle);
    sort_range(keys + middle, spare, length - middle);
    for (int k = 0; k < length; k++)
        spare[k] = j == length || (i < middle && keys[i] <= keys[j]) ? keys[i++] : keys[j++];
    for (int k = 0; k < length; k++)
        keys[k] = spare[k];
}

KERNEL(merge_sort, NULL, 1) {
    sort_range(shuffled(), (int *)in, count);
    require_sorted((int *)out);
}

static int compare(const void *a, const void *b) {
    return (*(const int *)a > *(const int *)b) - (*(const int *)a < *(const int *)b);
}

KERNEL(library_sort, NULL, 1) {
    qsort(shuffled(), count, sizeof(int), compare);
    require_sorted((int *)out);
}

struct node {
    struct node *child[2];
    int key;
};

static int release(struct node *node) {
    if (!node)
        return 0;
    int nodes = 1 + release(node->child[0]) + release(node->child[1]);
    free(node);
    return nodes;
}

KERNEL(search_tree, NULL, 1) {
    struct node *tree = NULL;
    const int *keys = shuffled();
    for (int i = 0; i < count; i++) {
        struct node **place = &tree;
        while (*place)
            place = &(*place)->child[(*place)->key < keys[i]];
        *place = malloc(sizeof **place);
        **place = (struct node){.key = keys[i]};
    }
    require(release(tree) == count);
}

// Every number from 2 up to a million has a chain that ends, within 524 steps.
KERNEL(collatz, NULL, 0) {
    int longest = 0;
    for (int start = 2; start < count; start++) {
        int steps = 0;
        for (long long number = start; number != 1; steps++)
            number = number % 2 ? 3 * number + 1 : number / 2;
        longest = steps > longest ? steps : longest;
    }
    require(longest > 0 && longest <= 524);
}

KERNEL(monte_carlo, NULL, 0) {
    int inside = 0;
    for (int i = 0; i < count; i++) {
        double x = rand() / (double)RAND_MAX, y = rand() / (double)RAND_MAX;
        inside += x * x + y * y < 1;
    }
    require(inside > 0.75 * count && inside < 0.82 * count);
}

KERNEL(text, NULL, 0) {
    for (int i = 0; i < count; i++) {
        char line[64];
        snprintf(line, sizeof line, "%d %.6f", i, i / 64.0);
        require(atoi(line) == i && strtod(strchr(line, ' '), NULL) == i / 64.0);
    }
}
