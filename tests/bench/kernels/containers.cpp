// Ordinary C++, which could throw and does not.

#include <algorithm>
#include <map>
#include <sstream>
#include <string>
#include <unordered_map>
#include <vector>

#include "kernels.h"

KERNEL(checked_stencil, nullptr, 0) {
    std::vector<double> before(count, 1), after(count);
    for (int sweep = 0; sweep < 10; sweep++) {
        for (size_t i = 1; i + 1 < before.size(); i++)
            after.at(i) = 0.5 * (before.at(i - 1) + before.at(i + 1));
        before.swap(after);
    }
    require(before.at(count / 2) == 1);
}

KERNEL(vector_sort, nullptr, 0) {
    std::vector<uint32_t> keys;
    for (int i = 0; i < count; i++)
        keys.push_back(scrambled(i + stamp));
    std::sort(keys.begin(), keys.end());
    require(!checking || std::is_sorted(keys.begin(), keys.end()));
}

template <typename Map, typename Key> static void tally(Key key) {
    Map tallies;
    for (int i = 0; i < count; i++)
        tallies[key(scrambled(i) % 1000)]++;
    int total = 0;
    for (const auto &entry : tallies)
        total += entry.second;
    require(total == count);
}

KERNEL(word_map, nullptr, 0) {
    tally<std::map<std::string, int>>([](uint32_t number) { return "word " + std::to_string(number); });
}

KERNEL(hash_map, nullptr, 0) {
    tally<std::unordered_map<uint32_t, int>>([](uint32_t number) { return number; });
}

KERNEL(streams, nullptr, 0) {
    std::stringstream stream;
    for (int i = 0; i < count; i++)
        stream << i << '\n';
    int next = 0;
    for (int number; stream >> number; next++)
        require(number == next);
    require(next == count);
}
