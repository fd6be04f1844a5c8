import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from service.store.rows import BLOCK, Tail, join, pack_blocks


@given(st.lists(st.integers(1, 200), min_size=1, max_size=8), st.integers(0, 20))
def test_rows_come_back_from_blocks_and_tail_as_they_went_in(sizes, lag):
    cells = np.random.default_rng(0).normal(size=(sum(sizes), 5))
    tail, stored, blocks, count, scored = Tail(0), b"", [], 0, 0
    for size in sizes:
        tail.add_points(*cells[count : count + size, :2].T)
        count += size
        final = slice(scored, scored := max(count - lag, 0))
        tail.add_marks(final.start, *cells[final, 2:4].T, now=count)
        cells[final, 4] = count
        if (sealable := scored // BLOCK * BLOCK) > tail.first:
            blocks += [block for _, block in pack_blocks(tail.seal(sealable))]
            stored = b""
        stored += tail.unsaved()
        tail = Tail.unpack(tail.first, stored)
    cells[scored:, 2:] = np.nan
    np.testing.assert_array_equal(join(blocks, tail).cells, cells)
