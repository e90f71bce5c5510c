// The engine that GCC's library has under this name, so that a seed gives Linux's numbers.
#pragma once

#include <__random/linear_congruential_engine.h>

_LIBCPP_BEGIN_NAMESPACE_STD
typedef minstd_rand0 default_random_engine;
_LIBCPP_END_NAMESPACE_STD
