// Draws the integers that GCC's library draws, from version 11 on.
#pragma once

#define uniform_int_distribution __uniform_int_base
#include_next <__random/uniform_int_distribution.h>
#undef uniform_int_distribution

_LIBCPP_BEGIN_NAMESPACE_STD

// Lemire's method: the high word of a product, drawn again if the low one would bias it.
template <class _Word, class _Product, class _Engine> _Word __draw_by_product(_Engine &__engine, _Word __count) {
    for (;;) {
        _Product __product = _Product(__engine()) * __count;
        if (_Word(__product) >= __count || _Word(__product) >= _Word(-__count) % __count) return __product >> 8 * sizeof(_Word);
    }
}

// A number from 0 to `__most`.
template <class _Engine> uint64_t __draw_up_to(_Engine &__engine, uint64_t __most) {
    const uint64_t __least = (__engine.min)(), __span = (__engine.max)() - __least;
    if (__span == __most) return __engine() - __least;
    if (__span == UINT64_MAX) return std::__draw_by_product<uint64_t, __uint128_t>(__engine, __most + 1);
    if (__span == UINT32_MAX && __span > __most) return std::__draw_by_product<uint32_t, uint64_t>(__engine, __most + 1);
    for (;;) {
        uint64_t __high = __span > __most ? 0 : std::__draw_up_to(__engine, __most / (__span + 1)) * (__span + 1);
        uint64_t __drawn = __high + (__engine() - __least) / (__span > __most ? __span / (__most + 1) : 1);
        if (__drawn <= __most && __drawn >= __high) return __drawn;
    }
}

template <class _Integer = int> class uniform_int_distribution : public __uniform_int_base<_Integer> {
    typedef __uniform_int_base<_Integer> _Base;

public:
    typedef typename _Base::param_type param_type;

    uniform_int_distribution() {}
    explicit uniform_int_distribution(_Integer __least, _Integer __most = (numeric_limits<_Integer>::max)()) : _Base(__least, __most) {}
    explicit uniform_int_distribution(const param_type &__range) : _Base(__range) {}

    template <class _Engine> _Integer operator()(_Engine &__engine) { return (*this)(__engine, this->param()); }

    template <class _Engine> _Integer operator()(_Engine &__engine, const param_type &__range) {
        if (sizeof(_Integer) > sizeof(uint64_t)) return _Base::operator()(__engine, __range);
        return uint64_t(__range.a()) + std::__draw_up_to(__engine, uint64_t(__range.b()) - uint64_t(__range.a()));
    }
};

_LIBCPP_END_NAMESPACE_STD
