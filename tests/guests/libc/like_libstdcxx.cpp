// Prints what the C++ library draws. The output must be that of the same program under GCC's.

#include <algorithm>
#include <cstdio>
#include <numeric>
#include <random>
#include <vector>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

void show(const std::vector<int> &items) {
    for (int item : items) std::printf("%d ", item);
    std::puts("");
}

template <class Engine> void draw(Engine engine) {
    for (long long most : {0LL, 6LL, 1000000007LL, 2147483645LL, 3000000000LL, 4294967290LL, 1LL << 40, 1LL << 62})
        for (int i = 0; i < 8; i++) std::printf("%lld ", std::uniform_int_distribution<long long>(-5, most)(engine));
    std::uniform_int_distribution die(1, 6);
    std::normal_distribution<> normal(3, 2);
    for (int i = 0; i < 5; i++) {
        std::printf("%d ", die(engine) + std::uniform_int_distribution<>()(engine) / 2);
        std::printf("%.12f ", normal(engine));
        std::printf("%.15f ", std::uniform_real_distribution<>(-1, 1)(engine));
        std::printf("%.12f ", std::exponential_distribution<>(2)(engine));
        std::printf("%d ", std::bernoulli_distribution(0.3)(engine));
    }
    for (int count : {0, 1, 2, 9, 10, 70000}) {
        std::vector<int> items(count);
        std::iota(items.begin(), items.end(), 0);
        std::shuffle(items.begin(), items.end(), engine);
        std::random_shuffle(items.begin(), items.end());
        items.resize(std::min(count, 10));
        show(items);
    }
}

struct Halve : std::unary_function<int, int> {};

int main() { draw(std::default_random_engine()), draw(std::mt19937(42)), draw(std::mt19937_64(7)); }
