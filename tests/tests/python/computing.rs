//! The parts of CPython and NumPy that are patched or ours.

use super::run_script;

#[track_caller]
fn assert_passes(script: &str) {
    run_script(1, &format!("{script}\nprint('passed')"))
        .assert_ok()
        .assert_no_stderr()
        .assert_stdout("passed\n");
}

/// Small whole numbers make every product exact, and `einsum` calls no BLAS.
#[test]
fn products_agree_with_plain_loops_for_every_type_shape_and_layout() {
    assert_passes(
        "
import itertools, numpy as np
random = np.random.default_rng(0)
def layouts(kind, rows, columns):
    parts = random.integers(-4, 5, (2, rows, columns))
    a = (parts[0] + 1j * parts[1] if kind.isupper() else parts[0]).astype(kind)
    return a, np.asfortranarray(a), np.hstack([a, a])[:, :columns], np.repeat(a, 2, 1)[::-1, ::2]
def same(got, form, *factors):
    assert np.array_equal(got, np.einsum(form, *factors)), (form, [(x.dtype, x.shape, x.strides) for x in factors])
for kind, (m, k, n) in itertools.product('fdFD', [(1, 1, 1), (2, 0, 3), (1, 5, 3), (4, 16, 8), (7, 35, 9), (259, 3, 2), (5, 515, 3)]):
    for a, b in itertools.product(layouts(kind, m, k), layouts(kind, k, n)):
        x, y = a[0], b[:, 0]
        for product in np.matmul, np.dot:
            same(product(a, b, out=np.full((m, n), np.nan, kind)), 'ik,kj', a, b)
            same(product(a, y), 'ik,k', a, y)
            same(product(x, b), 'k,kj', x, b)
            same(product(x, y), 'k,k', x, y)
            same(product(b.T, b), 'ki,kj', b, b)
        same(np.vdot(x, y), 'k,k', x.conj(), y)
        same(np.vecmat(x, b), 'k,kj', x.conj(), b)
        same(np.dot(a.dtype.type(3), b), ',ij', a.dtype.type(3), b)

# LAPACK multiplies blocks of matrices this large.
for kind in 'dD':
    a = layouts(kind, 150, 150)[0] + 200 * np.eye(150)
    assert np.allclose(a @ np.linalg.inv(a), np.eye(150)) and np.allclose(np.matmul(*np.linalg.qr(a)), a)",
    );
}

#[test]
fn the_interpreters_shortcuts_change_no_result() {
    assert_passes(
        "
import tracemalloc
class Whole(int):
    def __radd__(self, other): return 'whole'
class Real(float):
    def __rmul__(self, other): return 'real'
assert (1 + Whole(2), 1.5 + Whole(2), 1.5 * Real(2), 2 * Real(2)) == ('whole', 3.5, 'real', 'real')
assert (-3 + 0.5, 0.5 - True, 2**70 * 1.0, 2**-1.0, 7 % -2.0) == (-2.5, -0.5, 2.0**70, 0.5, -1.0)
for items in [-2, 0, 1], [-2.5, 0.0, 1e300], [-2**70, 1, 2**70], [-1, 0.5, 2], ['a', 'ab', 'b']:
    assert sorted(items[::-1] * 40) == [item for item in items for _ in range(40)]
tracemalloc.start()
kept = [bytes(100) for _ in range(1000)]
assert tracemalloc.get_traced_memory()[0] > 100_000 and tracemalloc.get_object_traceback(kept[0])
del kept
assert tracemalloc.get_traced_memory()[0] < 100_000",
    );
}
