import numpy as np
import pytest

from rnnzoo.features.batching import length_batches


@pytest.mark.parametrize("seed", range(5))
def test_batches_hold_each_row_once_within_both_caps(seed):
    rng = np.random.default_rng(seed)
    lengths = np.append(rng.integers(0, 60, 300), 5000)
    batches = length_batches(lengths, 32, 800, rng if seed else None)
    assert sorted(np.concatenate(batches)) == list(range(301))
    assert all(len(b) == 1 or len(b) <= 32 and len(b) * lengths[b].max() <= 800 for b in batches)
