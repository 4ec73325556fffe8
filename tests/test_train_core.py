"""ResNet-BK's core, in C++ and in tensors, against dense inverses and numerical gradients."""

import pytest
import torch
from conftest import NO_GPU

from tokenmill import _native
from tokenmill._train.models import tensor_core
from tokenmill._train.models.core import AnalyticCore

CORES = {"C++": AnalyticCore.apply, "tensors": tensor_core.scan}


def random_case(seed, length, rows=2, channels=3, dtype=torch.float64):
    rng = torch.Generator().manual_seed(seed)
    a = torch.rand(rows, length, channels, generator=rng, dtype=dtype) * 6 - 5
    eta = torch.rand(channels, generator=rng, dtype=dtype) + 0.05
    starts, skipped = torch.rand(2, rows, length, generator=rng) < 0.2 * (seed % 2)
    return a.requires_grad_(), eta.requires_grad_(), starts, ~skipped


def by_dense_inverse(a, eta, starts, active):
    g = torch.zeros(*a.shape[:2], 2, a.shape[2], dtype=a.dtype)
    for row, channel in torch.cartesian_prod(*map(torch.arange, a.shape[::2])):
        kept = []
        for t in range(a.shape[1]):
            kept = ([] if starts[row, t] else kept) + [t] * bool(active[row, t])
            if kept:
                ones = torch.ones(len(kept) - 1, dtype=a.dtype)
                diagonal = (a[row, kept, channel] - 1j * eta[channel]).diag()
                corner = torch.linalg.inv(diagonal + ones.diag(1) + ones.diag(-1))[-1, -1]
                g[row, t, :, channel] = torch.view_as_real(corner)
    return g


@pytest.mark.parametrize("core", CORES)
def test_a_case_worked_by_hand(core):
    a, on = torch.tensor([-2, -1, 0.5]).view(1, 3, 1), torch.ones(1, 3, dtype=torch.bool)
    g = CORES[core](a, torch.ones(1), ~on, on)
    expected = torch.tensor([[-0.4, 0.2], [-1 / 3, 2 / 3], [0.24, 0.48]])
    torch.testing.assert_close(g[0, :, :, 0], expected)


@pytest.mark.parametrize("core", CORES)
@pytest.mark.parametrize(("seed", "length"), [(0, 1), (1, 2), (2, 21), (3, 33)])
def test_it_is_the_corner_of_a_dense_inverse(core, seed, length):
    with torch.no_grad():
        case = random_case(seed, length)
        torch.testing.assert_close(CORES[core](*case), by_dense_inverse(*case), atol=1e-12, rtol=0)


@pytest.mark.parametrize("core", CORES)
@pytest.mark.parametrize("seed", [0, 1])
def test_it_passes_gradcheck(core, seed):
    assert torch.autograd.gradcheck(CORES[core], random_case(seed, 9, channels=2))


@pytest.mark.parametrize("seed", [0, 1])
def test_the_two_sweeps_agree(seed):
    a, eta, starts, active = random_case(seed, 45, channels=37)  # Each width of the C++ loops.
    g = AnalyticCore.apply(a, eta, starts, active)
    torch.testing.assert_close(g, tensor_core.scan(a, eta, starts, active))
    outer = torch.randn(g.shape, dtype=g.dtype, generator=torch.Generator().manual_seed(seed))
    in_tensors = tensor_core.sweep(g.detach(), outer, starts, active)
    torch.testing.assert_close(in_tensors, torch.autograd.grad(g, (a, eta), outer))


@pytest.mark.parametrize("core", CORES)
def test_long_rows_neither_overflow_nor_drift(core):
    a, eta, starts, active = (x.detach() for x in random_case(0, 8192))
    a[0] = -2  # Where the original gives zeros from 1,024 tokens on.
    exact = AnalyticCore.apply(a, eta, starts, active)
    assert (exact[:, :, 1] > 0).all()
    g = CORES[core](a.float(), eta.float(), starts, active)
    torch.testing.assert_close(g.double(), exact, atol=1e-4, rtol=1e-4)


def test_arrays_of_other_shapes_are_refused():
    a, eta, starts, active = (x.detach().numpy() for x in random_case(0, 5))
    g = torch.empty(2, 6, 2, 3, dtype=torch.float64).numpy()
    with pytest.raises(ValueError, match="don't agree in shape"):
        _native.scan_core(starts, active, a, eta, g)


@pytest.mark.skipif(not torch.cuda.is_available(), reason=NO_GPU)
def test_a_gpu_agrees_with_the_cpu():
    case, found = random_case(1, 100), []
    for device in ("cpu", "cuda"):
        g = AnalyticCore.apply(*(x.to(device) for x in case))
        found.append([g.cpu(), *torch.autograd.grad(g.sin().sum(), case[:2])])
    torch.testing.assert_close(*found)
