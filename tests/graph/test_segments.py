import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.graph.segments import Segments
from engine.graph.tensors import signed_log

groups = st.lists(
    st.lists(st.sampled_from([np.nan, -2.5, 0.0, 1.0, 1.0, 3.0, 1e9]), max_size=9), min_size=1, max_size=6
)


def flat(lists):
    return Segments.of_sizes(np.array([len(each) for each in lists])), np.array(
        [v for each in lists for v in each]
    )


@given(groups)
def test_reductions_match_pandas(lists):
    segments, values = flat(lists)
    series = [pd.Series(each, dtype=float) for each in lists]
    spread = segments.spread(values)
    found = [segments.sum(values), segments.median(values), *spread]
    expected = [[s.sum(), s.median(), s.min(), s.max(), s.mean(), s.std(ddof=0)] for s in series]
    assert pytest.approx(np.array(expected), nan_ok=True, abs=1e-4) == np.array(found).T


@given(groups, st.integers(1, 4))
def test_largest_keeps_the_heaviest_and_the_earliest_of_ties(lists, count):
    segments, values = flat(lists)
    series = [pd.Series(each, dtype=float) for each in lists]
    expected = [row for s in series for row in s.index.isin(s.dropna().nlargest(count, keep="first").index)]
    assert segments.largest(values, count).tolist() == expected


@given(st.lists(st.lists(st.integers(0, 4), max_size=8), min_size=1, max_size=5))
def test_distinct_groups_each_segment_apart(lists):
    segments, codes = flat(lists)
    distinct = segments.distinct(codes.astype(int))
    assert distinct.segments.sizes.tolist() == [len(set(each)) for each in lists]
    assert distinct.total().tolist() == [each.count(code) for each in lists for code in dict.fromkeys(each)]


@given(st.lists(st.floats(-(2.0**100), 2.0**100, width=32, allow_subnormal=False), min_size=1))
def test_signed_log_is_log1p_for_tiny_and_huge_values(values):
    values = np.float32(values)
    assert signed_log(values) == pytest.approx(np.sign(values) * np.log1p(np.abs(values)), rel=1e-6, abs=0)
