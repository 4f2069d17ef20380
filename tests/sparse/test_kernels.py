"""The CPU kernels agree with the torch code that a GPU runs."""

import numpy as np
import pytest
import scipy.sparse as sp
import torch

from gnnsna.models.activation import (
    CHUNK,
    Moments,
    activate,
    activate_in_torch,
    column_moments,
    moments_in_torch,
)
from gnnsna.models.dropout import DropoutRng, _factors_in_torch
from gnnsna.sparse import attention, kernels
from gnnsna.sparse.attention import EdgeBlock, attend, attend_in_torch
from gnnsna.sparse.branches import join_branches, join_in_torch
from gnnsna.sparse.matrix import SparseMatrix, numbered, product
from gnnsna.sparse.pairs import dots_in_torch, pair_dots
from gnnsna.sparse.single_head import attend_with_one_head, one_head_in_torch

CPU = torch.device("cpu")


def leaves(*shapes):
    generator = torch.Generator().manual_seed(0)
    return [torch.randn(shape, generator=generator, requires_grad=True) for shape in shapes]


def assert_agree(first, second, inputs, atol=1e-5):
    torch.testing.assert_close(first, second)
    gradients = (torch.autograd.grad(y.sin().sum(), inputs) for y in (first, second))
    torch.testing.assert_close(*gradients, atol=atol, rtol=1e-4)


@pytest.mark.parametrize("score_width", [1, 5])
@pytest.mark.parametrize("rate", [0, 0.5])
@pytest.mark.parametrize("threads", [1, 3])
def test_attention(score_width, rate, threads, monkeypatch):
    monkeypatch.setattr(attention, "FLOATS_PER_THREAD", 1)
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    block = EdgeBlock(numbered(sp.random_array((6, 11), density=0.4, rng=0, format="csr")), CPU)
    scores = (3, score_width)
    inputs = leaves((2, 11, *scores), (2, 6, *scores), (2, *scores), (2, 11, 3, 5))
    keep = DropoutRng([0, 1], 1).dropout("test", block.ids, 3, rate) if rate else None
    assert_agree(attend(block, *inputs, keep), attend_in_torch(block, *inputs, keep), inputs)


@pytest.fixture(params=[1, 2], ids=["serial", "parallel"])
def any_threads(request, monkeypatch):
    before = torch.get_num_threads()
    monkeypatch.setattr(kernels, "FLOATS_FOR_THREADS", 1)
    torch.set_num_threads(request.param)
    yield
    assert torch.get_num_threads() == request.param
    torch.set_num_threads(before)


@pytest.mark.parametrize("density", [0, 0.3])
def test_one_head(density, any_threads):
    pattern = sp.random_array((9, 11), density=density, rng=0, format="csr") > 0
    edges = SparseMatrix(pattern.astype(np.float32), CPU)
    inputs = leaves((2, 11), (2, 9), (2, 11, 19))
    ours = attend_with_one_head(edges, *inputs)
    if density:
        assert_agree(ours, one_head_in_torch(edges, *inputs), inputs)
    else:
        assert not any(each.any() for each in (ours, *torch.autograd.grad(ours.sum(), inputs)))


@pytest.mark.parametrize("moments", ["own", "running", "none"])
@pytest.mark.parametrize("rate", [0, 0.4])
def test_activation(moments, rate, any_threads):
    rows = 2 * CHUNK + 5
    z, gain, shift = inputs = leaves((2, rows, 19), (2, 1, 19), (2, 1, 19))
    mask = DropoutRng([0, 1], 1).mask("test", torch.arange(rows) * 3, rate) if rate else None
    ours = theirs = Moments(gain.detach(), shift.detach().exp()) if moments == "running" else None
    if moments == "own":
        ours, theirs = column_moments(z), moments_in_torch(z)
    first, second = (
        activate(z, ours, gain, shift, mask),
        activate_in_torch(z, theirs, gain, shift, mask),
    )
    assert_agree(first, second, inputs, atol=2e-4)


def test_moments_survive_a_large_mean():
    (z,) = leaves((1, 3 * CHUNK, 4))
    z = z.detach() + 1e4
    expected = z.double().var(1, correction=0, keepdim=True).float()
    torch.testing.assert_close(column_moments(z).variance, expected, atol=0, rtol=1e-2)


@pytest.mark.parametrize("normalize", [True, False])
def test_branches(normalize):
    inputs = leaves((2, 3, 20), (2, 3), *[(2, 7, 20)] * 3)
    arguments = (inputs[2:], inputs[0], inputs[1].softmax(1), normalize)
    first = join_branches(*arguments)
    assert_agree(first, join_in_torch(*arguments[:2], inputs[1].softmax(1), normalize), inputs)


def test_pair_dots():
    (z,) = leaves((2, 5, 19))
    first, second = torch.tensor([0, 1, 1, 4]), torch.tensor([[0, 2, 2, 3], [4, 1, 0, 0]])
    assert_agree(pair_dots(z, first, second), dots_in_torch(z, first, second), [z])


def test_a_scaled_sparse_product_equals_the_dense_one():
    csr = sp.random_array((6, 11), density=0.3, rng=0, format="csr", dtype=np.float32)
    (x,), factors = leaves((2, 11, 4)), torch.rand(2, csr.nnz)
    dense = [
        sp.csr_array((csr.data * f.numpy(), csr.indices, csr.indptr), csr.shape) for f in factors
    ]
    expected = torch.tensor(np.stack([each.toarray() for each in dense])) @ x
    assert_agree(product([SparseMatrix(csr, CPU).scaled(factors)], x), expected, [x])


@pytest.mark.parametrize("width", [1, 37])
def test_dropout_in_torch_is_the_same(width):
    noise, ids = DropoutRng([5, 6], epoch=2), torch.arange(500) * 7919
    expected = _factors_in_torch(torch.tensor(noise.keys("test")), ids, width, 2**30, 1 / 0.75)
    torch.testing.assert_close(noise.dropout("test", ids, width, 0.25), expected)


def test_dropout_has_its_rate_and_no_pattern():
    ids = torch.arange(2000)
    masks = [DropoutRng([0, 1], epoch).dropout("test", ids, 200, 0.6) for epoch in (1, 2)]
    first = masks[0][0]
    assert (first == 0).float().mean() == pytest.approx(0.6, abs=0.003)
    assert first.mean() == pytest.approx(1, abs=0.008)
    for other in (masks[0][1], masks[1][0], first.roll(1, 0), first.roll(1, 1), first.roll(2, 1)):
        assert abs(np.corrcoef(first.ravel(), other.ravel())[0, 1]) < 0.006
    assert (first == 0).float().sum(1).var() == pytest.approx(200 * 0.6 * 0.4, rel=0.1)
