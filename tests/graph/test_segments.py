import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.graph.scale import logged_halves, signed_log, transposed
from engine.graph.segments import Segments, places_in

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
    found = [segments.sum(values), *segments.range(values), *segments.spread(values)]
    expected = [[s.sum(), *[s.min(), s.max(), s.mean()] * 2, s.std(ddof=0), s.median()] for s in series]
    assert pytest.approx(np.array(expected), nan_ok=True, abs=1e-4) == np.array(found).T


@given(groups, st.integers(1, 4))
def test_largest_keeps_the_heaviest_and_the_earliest_of_ties(lists, count):
    segments, values = flat(lists)
    series = [pd.Series(each, dtype=float) for each in lists]
    expected = [row for s in series for row in s.index.isin(s.dropna().nlargest(count, keep="first").index)]
    assert segments.largest(values, count).tolist() == expected


@pytest.mark.parametrize("count", [1, 6])
def test_largest_copes_with_a_million_falling_weights(count):
    """As in an airdrop to a list sorted by balance. A pivot at a fixed place makes this take minutes."""
    weights = np.arange(10.0**6, 0, -1)
    chosen = Segments(np.array([0, len(weights)])).largest(weights, count)
    assert np.flatnonzero(chosen).tolist() == list(range(count))


@given(st.lists(st.lists(st.integers(0, 4), max_size=8), min_size=1, max_size=5), st.sampled_from("bilfd"))
def test_distinct_groups_each_segment_apart(lists, dtype):
    segments, codes = flat(lists)
    distinct = segments.distinct(codes.astype(dtype))
    assert distinct.segments.sizes.tolist() == [len(set(each)) for each in lists]
    assert distinct.counts.tolist() == [each.count(code) for each in lists for code in dict.fromkeys(each)]


@given(st.lists(st.floats(-(2.0**100), 2.0**100, width=32, allow_subnormal=False), min_size=1))
def test_signed_log_is_log1p_for_tiny_and_huge_values(values):
    values = np.float32(values)
    assert signed_log(values) == pytest.approx(np.sign(values) * np.log1p(np.abs(values)), rel=1e-6, abs=0)


def test_distinct_tells_apart_many_codes_that_share_slots():
    codes = np.random.default_rng(0).integers(-(2**63), 2**63, 9000).repeat(3)
    np.random.default_rng(1).shuffle(codes)
    distinct = Segments(np.array([0, 20_000, 27_000])).distinct(codes)
    first, second = pd.factorize(codes[:20_000])[0], pd.factorize(codes[20_000:])[0]
    assert distinct.groups.tolist() == [*first, *second + first.max() + 1]


@given(st.sets(st.integers(0, 2**63 - 1), min_size=1))
def test_places_in_finds_every_key(keys):
    keys = np.array(list(keys))
    assert places_in(np.sort(keys), keys).tolist() == np.searchsorted(np.sort(keys), keys).tolist()


def test_places_in_finds_each_of_many_hashes():
    keys = np.random.default_rng(0).integers(2**63, size=20_000)
    np.testing.assert_array_equal(np.sort(keys)[places_in(np.sort(keys), keys)], keys)


def test_halves_are_rounded_as_numpy_rounds_them_and_placed():
    random = np.random.default_rng(0)
    values = np.r_[random.normal(size=50_000) * 10 ** random.uniform(-10, 12, 50_000), 0, np.nan, np.inf]
    places = random.permutation(len(values) + 5)[5:]
    expected = np.zeros((len(values) + 5, 2), np.float16)
    expected[places] = np.nan_to_num(signed_log(np.c_[values, -values]))
    np.testing.assert_array_equal(logged_halves([values, -values], places, len(expected)), expected)


@pytest.mark.parametrize("shape", [(0, 3), (1300, 7), (7, 1300)])
def test_transposed(shape):
    table = np.random.default_rng(0).random(shape)
    np.testing.assert_array_equal(transposed(table), table.T)
