// Shuffles into the order that GCC's library gives. There random_shuffle draws from rand, and was
// never removed.
#pragma once

#include <__algorithm/iterator_operations.h>
#include <__random/uniform_int_distribution.h>
#include <__utility/forward.h>
#include <__utility/move.h>
#include <__utility/swap.h>
#include <cstdlib>

#define __shuffle __llvm_shuffle_range
#define shuffle __llvm_shuffle
#define random_shuffle __llvm_random_shuffle
#include_next <__algorithm/shuffle.h>
#undef __shuffle
#undef shuffle
#undef random_shuffle

_LIBCPP_BEGIN_NAMESPACE_STD

// Each item changes places with one up to itself. One draw serves two items if the engine has the bits.
template <class _Policy, class _Iterator, class _Sentinel, class _Engine>
_Iterator __shuffle(_Iterator __first, _Sentinel __end, _Engine &&__engine) {
    _Iterator __last = _IterOps<_Policy>::next(__first, __end);
    const uint64_t __count = __last - __first;
    const bool __pairs = __count && uint64_t((__engine.max)() - (__engine.min)()) / __count >= __count;
    for (uint64_t __item = 1; __item < __count; __item++) {
        const bool __is_pair = __pairs && (__count - __item) % 2 == 0;
        const uint64_t __second_choices = __is_pair ? __item + 2 : 1;
        const uint64_t __drawn = std::__draw_up_to(__engine, (__item + 1) * __second_choices - 1);
        _IterOps<_Policy>::iter_swap(__first + ptrdiff_t(__item), __first + ptrdiff_t(__drawn / __second_choices));
        if (__is_pair) _IterOps<_Policy>::iter_swap(__first + ptrdiff_t(++__item), __first + ptrdiff_t(__drawn % __second_choices));
    }
    return __last;
}

template <class _Iterator, class _Engine> void shuffle(_Iterator __first, _Iterator __last, _Engine &&__engine) {
    std::__shuffle<_ClassicAlgPolicy>(__first, __last, __engine);
}

template <class _Iterator, class _Draw> void random_shuffle(_Iterator __first, _Iterator __last, _Draw &&__draw_below) {
    for (ptrdiff_t __item = 1; __item < __last - __first; __item++) {
        const ptrdiff_t __other = __draw_below(__item + 1);
        if (__other != __item) _IterOps<_ClassicAlgPolicy>::iter_swap(__first + __item, __first + __other);
    }
}

inline ptrdiff_t __rand_below(ptrdiff_t __count) { return std::rand() % __count; }

template <class _Iterator> void random_shuffle(_Iterator __first, _Iterator __last) {
    std::random_shuffle(__first, __last, __rand_below);
}

_LIBCPP_END_NAMESPACE_STD
