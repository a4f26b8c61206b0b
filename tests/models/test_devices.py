"""What can be checked of the GPU code with no GPU. `make test DEVICE=cuda` runs the equivalence tests on one."""

import pytest
import torch
from tiny_models import records_of, tiny

from selfreport import Prompt, Score, SelfReportError, Trial
from selfreport.models.local import attention, hardware, tracing, weights
from selfreport.models.local.open_weights import OpenModel

GIB = 2**30
CUDA = torch.device("cuda")


@pytest.mark.parametrize("kind", ["cuda", "mps"])
def test_an_accelerator_is_picked_unless_another_device_is_named(kind, monkeypatch):
    monkeypatch.delenv("SELFREPORT_DEVICE", raising=False)
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device(kind))
    monkeypatch.setattr(torch.accelerator, "device_count", lambda: 1)
    assert hardware.best_device() == torch.device(kind)
    monkeypatch.setenv("SELFREPORT_DEVICE", "cpu")
    assert hardware.best_device() == torch.device("cpu")
    with pytest.raises(SelfReportError, match=f"use cpu, {kind}, {kind}:0"):
        hardware.best_device("cuda:1")


def test_a_model_spans_gpus_only_when_it_must(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(hardware, "free_memory", lambda _: 80 * GIB)
    assert hardware.placement(CUDA, 16 * GIB) == {"device_map": {"": CUDA}}
    assert hardware.placement(CUDA, 130 * GIB) == {"device_map": "balanced", "max_memory": {0: 80 * GIB, 1: 80 * GIB}}
    hardware.check_room("large", 130 * GIB, CUDA)
    for size, device in ((150, CUDA), (130, torch.device("cuda:1"))):
        with pytest.raises(SelfReportError, match="needs about"):
            hardware.check_room("large", size * GIB, device)


def test_a_model_stays_on_the_device_that_it_was_loaded_on(monkeypatch):
    module = weights.load_module(tiny(), "float32", torch.device("cpu"))
    monkeypatch.setattr("transformers.pipelines.base.is_torch_cuda_available", lambda: True)
    monkeypatch.setattr(module, "to", lambda device: pytest.fail(f"it was moved to {device}"))
    assert weights.wrap(module).device == torch.device("cpu")


def test_a_vector_goes_to_its_blocks_device():
    class Block:
        output = torch.empty(2, 3, 4, device="meta")

    tensors = torch.tensor([1]), torch.ones(1, 3, dtype=torch.bool), torch.ones(1, 4)
    assert tracing.inject(Block, [(kind, *tensors) for kind in ("add", "ablate", "scale")]).is_meta
    inputs = tracing.inputs_of({"device": torch.device("meta")}, {"inputs": {"ids": torch.ones(1), "use_cache": False}})
    assert inputs["ids"].is_meta and inputs["use_cache"] is False


def test_a_device_with_no_shared_prefix_kernel_takes_the_plain_path(monkeypatch):
    monkeypatch.setattr(attention, "DEVICES", ())
    model = OpenModel(tiny())
    assert len(records_of(model, [Trial(Prompt.chat("Hi"), Score((" yes",)))])) == 1
    assert model.runtime["path"] == "plain"


@pytest.mark.parametrize(("masked", "causal"), [(True, False), (False, True), (False, False)])
def test_the_cuda_form_keeps_the_kernels_contract(masked, causal, monkeypatch):
    kernel = attention._efficient_attention

    def stand_in(query, key, value, bias, wants_normaliser, dropout, is_causal, *, scale):
        """The real operator gives the shapes, on the meta device, and matrix products give the numbers."""
        on_meta = (each if each is None else each.to("meta") for each in (query, key, value, bias))
        shapes = kernel(*on_meta, wants_normaliser, dropout, is_causal, scale=scale)
        assert query.shape[1] == key.shape[1] and (bias is None or (bias.stride(2) % 16, bias.stride(3)) == (0, 1))
        output, normaliser = attention.attend_anywhere(
            query, key, value, scale, None if bias is None else bias == 0, causal=is_causal
        )
        padding = (0, shapes[1].shape[-1] - normaliser.shape[-1])
        return output, torch.nn.functional.pad(normaliser, padding, value=torch.inf), None, None

    torch.manual_seed(0)
    query, key, value = torch.randn(2, 4, 5, 8), torch.randn(2, 2, 5, 8), torch.randn(2, 2, 5, 8)
    mask = (torch.rand(2, 1, 5, 5) > 0.5) | torch.eye(5, dtype=torch.bool) if masked else None
    monkeypatch.setattr(attention, "_efficient_attention", stand_in)
    found, expected = (
        form(query, key, value, 0.3, mask, causal=causal) for form in (attention.attend_on_cuda, attention.attend)
    )
    torch.testing.assert_close(found, expected)
