// OpenMP's directives and routines. The output must be that of GCC's build with one thread.

#include <omp.h>

#include <cstdio>
#include <cstring>
#include <string>

static int counter = 5;
#pragma omp threadprivate(counter)
#pragma omp declare reduction(join : std::string : omp_out += omp_in)

struct Counted {
    static inline int alive;
    int value = 3;
    Counted() { alive++; }
    Counted(const Counted &other) : value(other.value) { alive++; }
    ~Counted() { alive--; }
};

#define PRAGMA(text) _Pragma(#text)
#define LOOP(index_type, ...)                                                     \
    {                                                                             \
        long long sum = 0, last = -1;                                             \
        PRAGMA(omp __VA_ARGS__ reduction(+ : sum) lastprivate(last))              \
        for (index_type i = 2; i < index_type(end); i += 3) sum = sum * 3 % 1009 + i, last = i; \
        std::printf("%s: %lld %lld\n", #__VA_ARGS__, sum, end > 2 ? last : -1);   \
    }

template <class Index> void loops(int end) {
    LOOP(Index, parallel for)
    LOOP(Index, parallel for schedule(static, 1))
    LOOP(Index, parallel for schedule(static, 4))
    LOOP(Index, parallel for schedule(static, 1000))
    LOOP(Index, parallel for schedule(monotonic : dynamic, 2))
    LOOP(Index, parallel for schedule(guided) proc_bind(close))
    LOOP(Index, parallel for schedule(runtime) num_threads(1))
    LOOP(Index, parallel for schedule(auto) if (end < 0))
    LOOP(Index, parallel for ordered schedule(dynamic))
    LOOP(Index, taskloop num_tasks(1))
    LOOP(Index, teams distribute parallel for num_teams(1) schedule(static, 1) dist_schedule(static, 1000))
}

void nested_loops() {
    int cells[4][4] = {}, total = 0;
#pragma omp parallel for schedule(dynamic)
    for (int i = 0; i < 4; i++) {
#pragma omp parallel for schedule(guided)
        for (int j = 3; j >= 0; j--) cells[i][j] = omp_get_level() + omp_get_team_size(2) + omp_get_ancestor_thread_num(3) + i * j;
    }
#pragma omp parallel for ordered(2)
    for (int i = 1; i < 4; i++)
        for (int j = 1; j < 4; j++) {
#pragma omp ordered depend(sink : i - 1, j)
            cells[i][j] += cells[i - 1][j];
#pragma omp ordered depend(source)
        }
#pragma omp parallel for simd collapse(2) schedule(simd : static, 3) reduction(+ : total)
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++) total += cells[i][j] * (i + 1);
    std::printf("nested: %d, level %d\n", total, omp_get_level());
}

void regions() {
    std::string order;
    long double wide = 0;
    int buckets[3] = {};
#pragma omp parallel copyin(counter) reduction(join : order) reduction(max : buckets[:3])
    {
        int copied;
#pragma omp single copyprivate(copied)
        copied = counter++;
#pragma omp master
        order += "m";
#pragma omp masked filter(1)
        order += "never";
#pragma omp barrier
#pragma omp sections nowait
        {
            order += "1";
#pragma omp section
            order += "2";
        }
#pragma omp critical
#pragma omp critical(inner) hint(omp_sync_hint_contended)
        buckets[1] = copied;
#pragma omp atomic
        wide += 1.5L;
#pragma omp flush
#pragma omp for ordered
        for (int i = 0; i < 3; i++) {
#pragma omp ordered
            order += char('a' + i);
        }
#pragma omp cancel parallel
        order += std::to_string(omp_in_parallel() + omp_get_num_threads() + omp_get_thread_num());
    }
#pragma omp target teams distribute parallel for map(tofrom : buckets) num_teams(1)
    for (int i = 0; i < 3; i++) buckets[i] += omp_is_initial_device();
#pragma omp target map(tofrom : buckets) nowait
    buckets[2]++;
#pragma omp taskwait
    std::printf("regions: %s %d %d %d %Lg\n", order.c_str(), counter, buckets[1], buckets[2], wide);
}

int fibonacci(int n) {
    if (n < 2) return n;
    int first, second;
#pragma omp task shared(first) untied if (n % 3)
    {
#pragma omp taskyield
        first = fibonacci(n - 1);
#pragma omp taskyield
    }
#pragma omp task shared(second) final(n < 5) priority(1)
    second = fibonacci(n - 2);
#pragma omp taskwait
    return first + second;
}

void tasks() {
    int value = 1, sum = 0, in_final = 0;
#pragma omp parallel reduction(task, + : sum)
#pragma omp single
    {
        Counted counted;
#pragma omp task depend(out : value) firstprivate(counted) affinity(value)
        value = counted.value;
#pragma omp task depend(inout : value) if (false)
        value *= 7;
#pragma omp task in_reduction(+ : sum) final(true)
        sum += 100, in_final = omp_in_final();
#pragma omp taskwait depend(in : value)
#pragma omp taskgroup task_reduction(+ : value)
#pragma omp taskloop in_reduction(+ : value) firstprivate(counted) grainsize(strict : 2)
        for (int i = 0; i < 5; i++) value += i * counted.value;
    }
    std::printf("tasks: %d %d %d %d %d %d\n", fibonacci(12), value, sum, in_final, omp_in_final(), Counted::alive);
}

#define TEN(each, n) each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) each(n##5) each(n##6) each(n##7) each(n##8) each(n##9)
#define SEVENTY(each) TEN(each, 1) TEN(each, 2) TEN(each, 3) TEN(each, 4) TEN(each, 5) TEN(each, 6) TEN(each, 7)
#define DECLARE(n) unsigned v##n = n;
#define USE(n) digest = digest * 31 + v##n;

void many_variables() {
    SEVENTY(DECLARE)
    unsigned digest = 0;
    double by_value = 0.5;
#pragma omp parallel firstprivate(by_value) allocate(by_value)
    { SEVENTY(USE) digest += by_value * 4; }
    std::printf("variables: %u\n", digest);
}

int main(int argc, char **argv) {
    omp_lock_t lock;
    omp_nest_lock_t nest;
    omp_init_lock(&lock), omp_set_lock(&lock), omp_init_nest_lock(&nest), omp_set_nest_lock(&nest);
    if (argc > 1 && !std::strcmp(argv[1], "relock")) omp_set_lock(&lock);
    if (argc > 1) omp_set_num_threads(4);
    std::printf("locks: %d %d, threads: %d\n", omp_test_lock(&lock), omp_test_nest_lock(&nest), omp_get_max_threads());
    for (int end : {0, 3, 50}) loops<int>(end), loops<unsigned>(end), loops<long long>(end), loops<unsigned long long>(end);
    nested_loops(), regions(), tasks(), many_variables();
    return omp_get_wtime() > 0 && omp_get_wtick() > 0 ? 0 : 1;
}
