/* The floating-point environment: rounding to nearest, and no flags or traps. */

#define _GNU_SOURCE
#include <fenv.h>
#include <fpu_control.h>
#include <wasmpi_limitation.h>

/* Arithmetic raises nothing, so these are the flags that the program itself raised. */
static int raised;

int feclearexcept(int flags) { return raised &= ~flags, 0; }
int feraiseexcept(int flags) { return raised |= flags & FE_ALL_EXCEPT, 0; }

int fetestexcept(int flags) {
    NOTE_ONCE("fetestexcept sees no flag that arithmetic would raise: WebAssembly has none");
    return raised & flags;
}

int fegetexceptflag(fexcept_t *saved, int flags) { return *saved = raised & flags, 0; }
int fesetexceptflag(const fexcept_t *saved, int flags) { return raised = (raised & ~flags) | (*saved & flags), 0; }
int fegetenv(fenv_t *saved) { return saved->__cw = raised, 0; }
int fesetenv(const fenv_t *saved) { return raised = saved == FE_DFL_ENV ? 0 : saved->__cw, 0; }
int feholdexcept(fenv_t *saved) { return fegetenv(saved), raised = 0; }
int feupdateenv(const fenv_t *saved) { return raised |= saved == FE_DFL_ENV ? 0 : saved->__cw, 0; }

int fesetround(int mode) {
    if (mode != FE_TONEAREST) NOTE_ONCE("fesetround failed: WebAssembly only rounds to nearest");
    return mode != FE_TONEAREST;
}

int feenableexcept(int flags) { return flags & FE_ALL_EXCEPT ? -1 : 0; }
int fedisableexcept(int flags) { return (void)flags, 0; }
int fegetexcept(void) { return 0; }

fpu_control_t __fpu_control = _FPU_DEFAULT;
