// GCC's library uses the same polar method, and returns the second number of each pair first.
#pragma once

#include <__random/uniform_real_distribution.h>
#include <cmath>

_LIBCPP_BEGIN_NAMESPACE_STD
template <class _Real> struct __swapped_pairs {
    uniform_real_distribution<_Real> __uniform;
    _Real __first;
    bool __has_first;

    __swapped_pairs(_Real __least, _Real __most) : __uniform(__least, __most), __first(), __has_first(false) {}

    template <class _Engine> _Real operator()(_Engine &__engine) {
        if (!(__has_first = !__has_first)) return __first;
        __first = __uniform(__engine);
        return __uniform(__engine);
    }
};
_LIBCPP_END_NAMESPACE_STD

#define uniform_real_distribution __swapped_pairs
#include_next <__random/normal_distribution.h>
#undef uniform_real_distribution
