import numpy as np
import plain
import pytest
import pywt
from hypothesis import given, settings
from numpy.testing import assert_allclose

from shapelab import packets


def all_bases(levels, node=(0, 0)):
    if node[0] == levels:
        return [[node]]
    low, high = (all_bases(levels, child) for child in packets.children(node))
    return [[node]] + [a + b for a in low for b in high]


def test_the_number_of_bases_is_not_a_double_power_of_two():
    assert [len(all_bases(levels)) for levels in range(5)] == [1, 2, 5, 26, 677]
    assert packets.count_bases(4) == 677


@pytest.mark.parametrize("length", [64, 2048])
def test_the_table_equals_pywavelets(length, rng):
    x = rng.normal(size=(3, length))
    ours, theirs = packets.table(x), pywt.WaveletPacket(x, "db6", "periodization", maxlevel=5)
    for level in range(1, 6):
        for index, node in enumerate(theirs.get_level(level)):
            assert_allclose(ours[level, index], node.data, atol=1e-12)


@settings(max_examples=10)
@given(plain.seeds)
def test_the_search_equals_exhaustive_search(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(6, 2, 32)).cumsum(axis=-1) + 3 * rng.normal(size=(6, 2, 1)) * np.sin(
        rng.uniform(0, 3) * np.arange(32)
    )
    shares = packets.energy_shares(packets.table(x, "db2", 4))
    for cost in (packets.entropy, packets.log_variance, packets.discriminant, lambda p: np.sqrt(p).sum()):
        each, search = {node: cost(p) for node, p in shares.items()}, packets.best_basis(shares, cost)
        assert search.cost == pytest.approx(min(sum(map(each.get, basis)) for basis in all_bases(4)))
        assert search.cost == pytest.approx(sum(map(each.get, search.nodes)))


@pytest.mark.parametrize("length, wavelet", [(16, "db6"), (19, "sym4"), (30, "haar")])
def test_every_basis_is_orthonormal_and_invertible(length, wavelet):
    for basis in all_bases(4):
        matrix = packets.analyse(np.eye(length), basis, wavelet)
        assert np.abs(matrix @ matrix.T - np.eye(length)).max() < 1e-10
        assert np.abs(packets.synthesise(matrix, basis, wavelet) - np.eye(length)).max() < 1e-10


def test_long_odd_signals_come_back(rng):
    x, basis = rng.normal(size=1027), packets.wavelet_basis(3)
    assert_allclose(packets.synthesise(packets.analyse(x, basis), basis), x, atol=1e-11)


def test_entropy_is_least_when_one_coefficient_holds_everything():
    assert (
        packets.entropy(np.array([1.0, 0]))
        == 0
        < packets.entropy(np.array([0.5, 0.5]))
        == pytest.approx(np.log(2))
    )


def test_the_lowest_packet_is_the_scaling_function():
    assert_allclose(packets.atom((3, 0), 8, "haar"), np.full(8, 8**-0.5))


@pytest.mark.parametrize("wavelet", ["dmey", "bior2.2", "morl", "nothing", 3])
def test_wavelets_that_are_not_orthogonal_are_refused(wavelet):
    with pytest.raises(ValueError, match="orthogonal"):
        packets.table(np.ones(64), wavelet)


def test_nodes_that_do_not_cover_the_root_are_refused():
    with pytest.raises(ValueError, match="not a basis"):
        packets.analyse(np.ones(8), [(1, 0), (2, 2)])


def test_the_shares_of_one_bare_signal_are_refused():
    with pytest.raises(ValueError, match="sample of signals"):
        packets.energy_shares(packets.table(np.arange(8.0), "haar"))
