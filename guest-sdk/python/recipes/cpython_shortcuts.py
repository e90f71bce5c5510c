"""Patches to CPython's busiest paths, which change no result.

Native builds get most of this from profile-guided optimisation. In WebAssembly it matters more,
since a call through a pointer is checked, and each load must first narrow its address.
"""

from pathlib import Path

from recipe import patch


def direct(pointer: str, usual: list[str], arguments: str) -> str:
    """A call through `pointer`, which the compiler can inline for its `usual` values."""
    tests = (f"{pointer} == {name} ? {name}({arguments}) : " for name in usual)
    return f"({''.join(tests)}{pointer}({arguments}))"


def apply(source: Path) -> None:
    # No module that makes a second interpreter is built.
    patch(
        source / "Include/internal/pycore_pystate.h",
        "    return tstate->interp;",
        "    return (void)tstate, &_PyRuntime._main_interpreter;",
    )
    allocator = source / "Objects/obmalloc.c"
    patch(allocator, "return interp->obmalloc;", "return &obmalloc_state_main;")

    # Only `tracemalloc` replaces these.
    for domain in "_PyMem", "_PyObject":
        for member, argument in ("malloc", "size"), ("free", "ptr"):
            pointer, arguments = f"{domain}.{member}", f"{domain}.ctx, {argument}"
            call = direct(pointer, [f"_PyObject_{member.title()}"], arguments)
            patch(allocator, f" {pointer}({arguments})", f" {call}")
    patch(
        source / "Include/internal/pycore_object.h",
        "    _Py_NewReference(op);",
        "    op->ob_refcnt = 1;\n    _PyReftracerTrack(op, PyRefTracer_CREATE);",
    )

    numbers = ["unsafe_long_compare", "unsafe_float_compare"]
    patch(
        source / "Objects/listobject.c",
        "#define ISLT(X, Y) (*(ms->key_compare))(X, Y, ms)",
        "struct s_MergeState;\n"
        + "".join(
            f"static inline int {name}(PyObject *, PyObject *, struct s_MergeState *);\n"
            for name in numbers
        )
        + f"#define ISLT(X, Y) {direct('ms->key_compare', numbers, 'X, Y, ms')}",
    )

    # Arithmetic on an `int` and a `float` would search the bases of both.
    patch(
        source / "Objects/abstract.c",
        "if (slotw && PyType_IsSubtype(Py_TYPE(w), Py_TYPE(v))) {",
        "if (slotw && !PyFloat_CheckExact(w) && !PyLong_CheckExact(w)"
        " && PyType_IsSubtype(Py_TYPE(w), Py_TYPE(v))) {",
    )
    patch(
        source / "Objects/floatobject.c",
        "    if (PyFloat_Check(obj))                             \\\n",
        "    if (PyLong_CheckExact(obj) && _PyLong_IsCompact((PyLongObject *)obj)) \\\n"
        "        dbl = _PyLong_CompactValue((PyLongObject *)obj); \\\n"
        "    else if (PyFloat_Check(obj)) \\\n",
    )
