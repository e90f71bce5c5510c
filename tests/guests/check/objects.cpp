// Mistakes with the objects of C++.
#include <stdexcept>
#include <string>
#include <vector>

#include "scenarios.h"

// These keep the optimiser from dropping what is never used.
static void *volatile kept;
static volatile int sink;

// 1 ranks: 120 invalid-access: writes past the end of a block
SCENARIO(past_a_vector) {
    std::vector<double> items(4); // here
    kept = items.data();
    items[3 + size] = 1; // here
    MPI_Barrier(WORLD);
}

// 1 ranks: 120 invalid-access: reads past the size of a std::vector
SCENARIO(past_the_size_of_a_vector) {
    std::vector<int> items;
    items.reserve(9); // here
    for (int i = 0; i < 7; i++) items.push_back(i);
    kept = items.data();
    sink = items[6 + size]; // here
}

// 1 ranks: 120 invalid-access: a call's buffer reaches past the size of a std::vector
SCENARIO(reserved_but_not_resized) {
    std::vector<int> items;
    items.reserve(8);                              // here
    MPI_Bcast(items.data(), 8, MPI_INT, 0, WORLD); // here
}

// 1 ranks: 120 invalid-access: reads a block that has been freed
SCENARIO(reference_into_a_vector_that_grows) {
    std::vector<int> items(4); // here
    kept = &items[0];
    items.resize(100);   // here
    sink = *(int *)kept; // here
}

// 1 ranks: 120 invalid-access: the local variable `row`, whose function has returned
SCENARIO(after_its_return) {
    auto make = []() __attribute__((noinline)) {
        int row[4] = {1, 2, 3, 4}; // here
        kept = row;
    };
    make();
    MPI_Bcast(kept, 4, MPI_INT, 0, WORLD); // here
}

static __attribute__((noinline)) int parse(int depth) {
    char own[70000];
    kept = own;
    return depth ? parse(depth - 1) + *(char *)kept : std::stoi("no number");
}

// 1 ranks: clean
SCENARIO(an_exception_from_the_library_leaves_no_poison_behind) {
    try {
        parse(3);
    } catch (const std::invalid_argument &) {
        []() __attribute__((noinline)) {
            char all[400000];
            kept = memset(all, 0, sizeof all);
        }();
    }
}

// 1 ranks: clean
SCENARIO(vectors_grow_and_shrink) {
    std::vector<char> items;
    std::vector<std::string> names;
    for (int i = 0; i < 500; i++) {
        items.insert(items.begin(), i % 5, 'a');
        if (i % 7 == 0) items.resize(items.size() / 2);
        if (i % 50 == 0) items.shrink_to_fit();
        names.emplace_back(items.begin(), items.end());
        for (char item : items) sink = item;
    }
}
