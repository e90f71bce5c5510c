/* The compiler implements only setjmp and longjmp themselves, which leave the signal mask alone. */
#ifndef WASMPI_SETJMP_H
#define WASMPI_SETJMP_H

#include_next <setjmp.h>

#define _setjmp(place) setjmp(place)
#define _longjmp(place, value) longjmp(place, value)
#define sigsetjmp(place, saves_mask) setjmp(place)
#define siglongjmp(place, value) longjmp(place, value)

#endif
