/* The control word of the x87 unit. It is only remembered: on x86-64 too, it has no say in the
 * arithmetic of float and double. */
#ifndef WASMPI_FPU_CONTROL_H
#define WASMPI_FPU_CONTROL_H

#include <sys/cdefs.h>

#define _FPU_MASK_IM 1
#define _FPU_MASK_DM 2
#define _FPU_MASK_ZM 4
#define _FPU_MASK_OM 8
#define _FPU_MASK_UM 16
#define _FPU_MASK_PM 32

#define _FPU_SINGLE 0
#define _FPU_DOUBLE (2 << 8)
#define _FPU_EXTENDED (3 << 8)

#define _FPU_RC_NEAREST 0
#define _FPU_RC_DOWN (1 << 10)
#define _FPU_RC_UP (2 << 10)
#define _FPU_RC_ZERO (3 << 10)

#define _FPU_RESERVED 0xf0c0
#define _FPU_DEFAULT 0x37f
#define _FPU_IEEE _FPU_DEFAULT

typedef unsigned short fpu_control_t;

__BEGIN_DECLS
extern fpu_control_t __fpu_control;
__END_DECLS

#define _FPU_GETCW(word) ((void)((word) = __fpu_control))
#define _FPU_SETCW(word) ((void)(__fpu_control = (word)))

#endif
