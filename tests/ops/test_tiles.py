import os
import subprocess
import sys

import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from sessiongraph.ops.rounding import paired_columns, paired_rows
from sessiongraph.ops.tiles import NOTHING, multiply
from tests.helpers import REPOSITORY

SIZES = st.integers(1, 70)


def check_product(rows, inner, columns, bfloat16, transposed, add):
    torch.manual_seed(0)
    # Small whole numbers are exact in both precisions.
    left, right, around = (
        torch.randint(-9, 9, shape).float().numpy()
        for shape in ((rows, inner), (inner, columns), (rows + 2, columns))
    )
    expected = around.copy()
    expected[1:-1] = left @ right + add * around[1:-1]
    like = np.uint16(0) if bfloat16 else np.float32(0)
    words = paired_rows(left.T.copy(), like).T if transposed else paired_columns(left, like)
    multiply(words, paired_rows(right, like), around[1:-1], add, NOTHING)
    np.testing.assert_array_equal(around, expected)


@given(SIZES, SIZES, SIZES, st.booleans(), st.booleans(), st.booleans())
def test_products_are_exact_and_stay_inside_their_output(m, k, n, bfloat16, transposed, add):
    check_product(m, k, n, bfloat16, transposed, add)


def test_a_processor_without_wide_vectors_gets_the_same(tmp_path):
    script = """
from sessiongraph.ops.tiles import NATIVE_BFLOAT16
from tests.ops.test_tiles import check_product
assert not NATIVE_BFLOAT16
for bfloat16 in (False, True):
    check_product(13, 9, 27, bfloat16, False, True)
"""
    plain = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run(
        [sys.executable, "-c", script], cwd=REPOSITORY, env=os.environ | plain, check=True
    )
