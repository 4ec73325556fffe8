"""The models: what they may see, what each option does, and what they cost."""

import itertools

import pytest
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode
from trained import one_thread

from tokenmill import _native
from tokenmill._train.feed import open_at_eos
from tokenmill._train.learner import Learner, rate_share
from tokenmill._train.models import head, new_model, work
from tokenmill._train.settings import OPTIONS, Settings

VOCABULARY, LENGTH = 23, 13
SIZES = {"d_model": 16, "n_layers": 3, "seq_len": LENGTH}
NONE = dict.fromkeys(OPTIONS, False)
ALL = dict.fromkeys(OPTIONS, True)
COMBINATIONS = [
    dict(zip(OPTIONS, on, strict=True)) for on in itertools.product([False, True], repeat=5)
]
EVERY_MODEL = [
    *COMBINATIONS,
    {"model": "transformer"},
    {"model": "transformer", "mixed_precision": True},
]


def name_of(options):
    return "+".join(value if key == "model" else key for key, value in options.items() if value)


@pytest.fixture(autouse=True)
def serial():
    with one_thread():
        yield


def model_with(options):
    torch.manual_seed(0)
    return new_model(Settings(**SIZES | options), VOCABULARY)


def batch(seed=0, rows=4):
    ids = torch.randint(
        VOCABULARY, (rows, LENGTH + 1), generator=torch.Generator().manual_seed(seed)
    )
    return ids[:, :-1], torch.arange(LENGTH).expand(rows, -1), ids[:, 1:]


def logits_of(model, ids, positions):
    torch.manual_seed(1)  # The sparse core's noise.
    return model(ids, positions)


def reach_of(model, ids, positions, place):
    """For each place of the batch, how much row 0's logits at `place` depend on it."""
    embedded = []
    with model.tokens.register_forward_hook(lambda _, __, output: embedded.append(output)):
        logits = logits_of(model, ids, positions)
    return torch.autograd.grad(logits[0, place].square().sum(), embedded)[0].abs().sum(2)


def counts_of(model):
    with work.counting(model) as counts:
        model.loss(*batch())
    return counts


def gradients_of(model):
    torch.manual_seed(1)
    sum(model.loss(*batch())).backward()
    return {name: weight.grad for name, weight in model.named_parameters()}


@pytest.mark.parametrize("options", EVERY_MODEL, ids=name_of)
def test_a_later_token_never_changes_earlier_logits(options):
    model, (ids, positions, _) = model_with(options), batch(rows=2)
    for training in (True, False):
        model.train(training)
        with torch.no_grad():
            before = logits_of(model, ids, positions)
            for place in (1, 2, 7, LENGTH - 1):  # Both halves of a pair, and the odd end.
                changed = ids.clone()
                changed[0, place] = (ids[0, place] + 1) % VOCABULARY
                change = (logits_of(model, changed, positions) - before).abs().amax(2)
                # An expert's rows change in number, and so may the rounding of its products.
                assert change[0, :place].max() < 2e-6 and change[1].max() < 2e-6
                assert change[0, place] > 0.1
        reach = reach_of(model, ids, positions, 6)
        assert reach[0, :6].any() and not reach[0, 7:].any() and not reach[1].any()


@pytest.mark.parametrize("options", [NONE, ALL, {"model": "transformer"}], ids=name_of)
@pytest.mark.parametrize("start", [4, 5])
def test_a_document_sees_no_other(options, start):
    ids = batch(rows=1)[0]
    positions = torch.cat([torch.arange(start), torch.arange(LENGTH - start)])[None]
    for place in range(start, start + 4):
        reach = reach_of(model_with(options).eval(), ids, positions, place)[0]
        assert reach[:start].max() < 1e-6 * reach[place]  # The tensor scan leaves rounding.


def test_the_analytic_gradient_is_the_sweep_and_equals_autograd(monkeypatch):
    sweeps, sweep = [], _native.sweep_core
    monkeypatch.setattr(_native, "sweep_core", lambda *arrays: sweeps.append(sweep(*arrays)))
    expected = gradients_of(model_with(NONE))
    assert not sweeps
    torch.testing.assert_close(
        gradients_of(model_with(NONE | {"analytic_gradient": True})), expected
    )
    assert len(sweeps) == SIZES["n_layers"]


@pytest.mark.parametrize(("on", "dtype"), [(False, torch.float32), (True, torch.bfloat16)])
def test_mixed_precision_is_for_the_products_alone(on, dtype):
    model, seen = model_with(ALL | {"mixed_precision": on}), {}
    for part in model.modules():
        if type(part).__name__ in ("Linear", "LayerNorm", "Core", "Head"):
            found = seen.setdefault(type(part).__name__, set())
            part.register_forward_hook(lambda _, __, output, found=found: found.add(output.dtype))
    model.loss(*batch())
    assert seen.pop("Linear") == {dtype}
    assert seen == {name: {torch.float32} for name in ("LayerNorm", "Core", "Head")}


def test_adaptive_computation_skips_the_experts_of_tokens_that_halt():
    tokens, model = batch()[0].numel(), model_with(NONE | {"adaptive_computation": True})
    assert counts_of(model_with(NONE))["expert_tokens"] == 3 * tokens
    assert tokens < counts_of(model)["expert_tokens"] < 3 * tokens
    penalty = model.loss(*batch())[1]
    bias = model.body.exits[0][-1].bias
    assert torch.autograd.grad(penalty, bias)[0] < 0  # It pays to halt sooner.
    for wish, blocks in ((20, 1), (-20, 3)):
        for early_exit in model.body.exits:
            early_exit[-1].bias.data.fill_(wish)
        assert counts_of(model)["expert_tokens"] == blocks * tokens


def test_multi_scale_adds_a_layer_on_pairs():
    model, lengths = model_with(NONE | {"multi_scale": True}), []
    for layer in (model.body.blocks[0].coarse, model.body.blocks[0].fine):
        layer.core.register_forward_hook(lambda _, __, g: lengths.append(g.shape[1]))
    before = model(*batch()[:2])
    assert lengths == [LENGTH // 2, LENGTH]
    model.body.blocks[0].coarse.gamma.data.zero_()
    change = (model(*batch()[:2]) - before).abs().amax((0, 2))
    assert change[0] < 2e-6 and change[1:].min() > 1e-3  # The first token is in no whole pair yet.


def test_the_sparse_core_learns_to_run_at_half_of_the_tokens():
    assert (counts := counts_of(model_with(NONE)))["core_tokens"] == counts["tokens"]
    settings = Settings(**SIZES, sparse_core=True, lr=0.02)
    learner = Learner(settings, VOCABULARY, torch.device("cpu"))
    for block in learner.model.body.blocks:
        block.gate.score[-1].bias.data.fill_(2)
    assert counts_of(learner.model.eval())["core_tokens"] == counts["tokens"]
    learner.model.train()
    for step in range(40):
        learner.step(batch(step), step, 40)
    assert 0.35 < counts_of(learner.model.eval())["core_tokens"] / counts["tokens"] < 0.65
    assert torch.equal(*(learner.model(*batch()[:2]) for _ in range(2)))  # No noise in evaluation.


@pytest.mark.parametrize("options", [ALL, {"model": "transformer"}], ids=name_of)
def test_the_loss_alone_reaches_every_weight(options):
    model = model_with(options | {"n_layers": 2})
    model.loss(*batch(rows=32))[0].backward()
    idle = [name for name, weight in model.named_parameters() if not weight.grad.any()]
    # An expert may be chosen by no token, but a router or a gate has to learn.
    assert [name for name in idle if ".experts.experts." not in name] == []


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-6), (torch.bfloat16, 1e-2)])
def test_the_head_in_chunks_equals_cross_entropy(monkeypatch, dtype, tolerance):
    monkeypatch.setattr(head, "_LOGITS_AT_ONCE_ON_CPU", 7 * VOCABULARY)
    torch.manual_seed(0)
    layer, labels = head.Head(16, VOCABULARY), batch()[2].flatten()
    hidden = torch.randn(len(labels), 16, requires_grad=True)
    losses = torch.nn.functional.cross_entropy(layer.logits(hidden), labels, reduction="none")
    found = [
        [loss, *torch.autograd.grad(3 * loss, [hidden, *layer.parameters()])]
        for loss in (layer(hidden, labels, dtype), losses.mean())
    ]
    torch.testing.assert_close(*found, atol=tolerance, rtol=tolerance)
    with torch.no_grad():
        torch.testing.assert_close(layer.token_losses(hidden, labels), losses)


@pytest.mark.parametrize(
    "options",
    [NONE, *(NONE | {name: True} for name in OPTIONS), ALL, {"model": "transformer"}],
    ids=name_of,
)
def test_matrix_flops_agree_with_pytorchs_counter(options):
    model = model_with(options)
    # The counter doesn't know the CPU's fused attention.
    with sdpa_kernel(SDPBackend.MATH):
        with FlopCounterMode(display=False) as forward:
            logits_of(model, *batch()[:2])
        with FlopCounterMode(display=False) as both, work.counting(model) as counts:
            gradients_of(model)
    ours = work.summary({"matrix_flops": counts["matrix_flops"]}, 1, 0)
    assert ours["forward_flops"] == forward.get_total_flops()
    assert ours["backward_flops"] == both.get_total_flops() - forward.get_total_flops()


def test_the_rate_warms_up_and_falls_to_a_tenth():
    shares = [rate_share(step, 200) for step in range(200)]
    assert shares[:4] == [0.25, 0.5, 0.75, 1] and shares[3:] == sorted(shares[3:], reverse=True)
    assert (shares[101], shares[-1]) == pytest.approx((0.55, 0.1))
    assert rate_share(0, 1) == 1


def test_eos_opens_the_next_document():
    ids = torch.tensor([[5, 0, 6, 7, 0, 8, 0]])
    positions = torch.tensor([[0, 1, 0, 1, 2, 0, 1]])
    labels = torch.tensor([[0, -100, 7, 0, -100, 0, -100]])
    _, positions, labels = open_at_eos(ids, positions, labels)
    assert positions.tolist() == [[0, 0, 1, 2, 0, 1, 2]]
    assert labels.tolist() == [[0, 6, 7, 0, 8, 0, -100]]
