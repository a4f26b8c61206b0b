"""Attention to a prefix that a whole batch shares.

A softmax over the prefix and a row's own tokens splits into one softmax over each, mixed by their normalisers. So
all rows' queries meet the prefix's keys in one large product, and those keys are never copied. The function is
registered with transformers, and takes its keys from a `Memory` in place of transformers' cache. A sliding window is
a mask on each part, and an attention sink is a third normaliser with no values.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor

NAME = "selfreport_shared_prefix"
DEVICES = ("cpu", "cuda")  # where a fused kernel returns the normaliser; other devices take the plain path
_efficient_attention = torch.ops.aten._scaled_dot_product_efficient_attention
_GROWTH = 16  # tokens
KeysValues = tuple[Tensor, Tensor]  # each [row, key head, token, head size]


class UnsupportedAttentionError(Exception):
    """The architecture's attention is not a causal softmax, with or without a window and sinks."""


@dataclass
class Cache:
    """Each row's own keys and values. Column 0 is the first token after the prefix."""

    rows: int
    tokens: int
    layers: dict[int, KeysValues] = field(default_factory=dict)

    def write(
        self, layer: int, rows: slice | Tensor, key: Tensor, value: Tensor, columns: Tensor | None = None
    ) -> None:
        """Put keys and values in some rows: at their start, or at `columns` [row, token]."""
        if layer not in self.layers:
            # Masked places still enter the product, so they must be finite.
            keys, values = (
                part.new_zeros(self.rows, part.shape[1], self.tokens, part.shape[3]) for part in (key, value)
            )
            self.layers[layer] = keys, values
        for kept, part in zip(self.layers[layer], (key, value), strict=True):
            if columns is None:
                kept[rows, :, : part.shape[2]] = part
            else:
                kept[torch.arange(self.rows)[rows, None], :, columns] = part.transpose(1, 2)

    def reserve(self, rows: int, tokens: int) -> None:
        """Make room in the first rows, a little at a time: attention reads every column, written or not."""
        if tokens > self.tokens:
            more = max(_GROWTH, self.tokens // 16)  # each growth copies the whole cache
            self.rows, self.tokens = rows, self.tokens + more
            for layer, pair in self.layers.items():
                keys, values = (torch.nn.functional.pad(kept[:rows], (0, 0, 0, more)) for kept in pair)
                self.layers[layer] = keys, values

    def move(self, sources: list[int], targets: list[int]) -> None:
        """Copy rows over finished ones."""
        for pair in self.layers.values():
            for kept in pair:
                kept[targets] = kept[sources]


class View(NamedTuple):
    """Which keys a layer's queries see. A mask is true where one may look, and None if it would hide nothing more."""

    own: Tensor | None  # [row, 1, query, own key]
    first: int  # the prefix's first key that any query sees
    prefix: Tensor | None  # [row, query, key of the prefix from `first` on]


@dataclass
class Memory:
    """What one forward pass attends to. A pass that `continues` its rows also sees what the cache holds of them."""

    prefix: dict[int, KeysValues]
    positions: Tensor  # [row, query]
    branches: Tensor | None = None  # a mask in place of the causal one
    cache: Cache | None = None
    rows: slice | Tensor = field(default_factory=lambda: slice(None))
    continues: bool = False

    def __post_init__(self) -> None:
        self.shared = next((key.shape[2] for key, _ in self.prefix.values()), 0)
        self.end = int(self.positions.max()) + 1
        self.columns = self.positions - self.shared if self.continues else None
        self._views: dict[int | None, View] = {}

    def view(self, window: int | None) -> View:
        """What a layer sees, if each token looks at no more than `window` tokens, itself included."""
        if window not in self._views:
            self._views[window] = self._look(window or self.end)
        return self._views[window]

    def _look(self, window: int) -> View:
        if window >= self.end and not self.continues:
            return View(self.branches, 0, None)
        queries = self.positions.clamp(min=self.shared)[:, :, None]  # padding has position 0
        if self.cache and self.continues:
            behind = queries - self.shared - torch.arange(self.cache.tokens)
            own = ((behind >= 0) & (behind < window))[:, None]
        else:
            own = (queries - queries.mT < window).tril()[:, None]
            own = own if self.branches is None else own & self.branches
        first = max(0, int(queries.min()) - window + 1)
        prefix = queries - torch.arange(min(first, self.shared), self.shared) < window
        return View(None if own.all() else own, first, None if prefix.all() else prefix)


_memory: ContextVar[Memory] = ContextVar("memory")


@contextmanager
def attending_to(memory: Memory) -> Iterator[None]:
    """Hand `memory` to the attention function. Not every architecture passes keyword arguments down to it."""
    token = _memory.set(memory)
    try:
        yield
    finally:
        _memory.reset(token)


def shared_prefix_attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, mask: Any, scaling: float | None = None, **options: Any
) -> tuple[Tensor, None]:
    """Transformers' attention interface. `query` is [row, head, token, size], the result [row, token, head, size]."""
    memory, layer, window = _memory.get(), module.layer_idx, options.get("sliding_window")
    # Some families keep their window in the mask alone.
    if mask is not None or options.get("softcap") is not None or (window is None and _slides(module)):
        raise UnsupportedAttentionError
    view = memory.view(window)
    rows, heads, tokens, size = query.shape
    key_heads = key.shape[1]
    scale = size**-0.5 if scaling is None else scaling
    if memory.cache:
        memory.cache.write(layer, memory.rows, key, value, memory.columns)
        if memory.continues:
            key, value = (kept[memory.rows] for kept in memory.cache.layers[layer])
    # In decoding, heads that share a key head count as its queries, so that its keys are read once.
    grouped = query.reshape(rows, key_heads, -1, size) if tokens == 1 else query
    # With so few queries, a CPU's plain bfloat16 products are quicker than its fused kernel.
    plainly = tokens == 1 and memory.continues and query.is_cpu and query.dtype == torch.bfloat16
    form = attend_anywhere if plainly else attend
    own, normaliser = form(grouped, key, value, scale, view.own, causal=view.own is None and not memory.continues)

    # From here on, all is [row, token, key head, head of its group, ...].
    own, normaliser = (
        part.reshape(rows, key_heads, -1, tokens, width).permute(0, 3, 1, 2, 4)
        for part, width in ((own, value.shape[3]), (normaliser, 1))
    )
    total, shared = normaliser, None
    if view.first < memory.shared:
        shared, shared_normaliser = _attend_to_prefix(query, memory.prefix[layer], scale, view)
        total = torch.logaddexp(total, shared_normaliser)
    if (sinks := options.get("s_aux")) is not None:
        total = torch.logaddexp(total, sinks.float().reshape(key_heads, -1, 1))
    if total is not normaliser:
        own *= (normaliser - total).exp().to(own.dtype)
    if shared is not None:
        own.addcmul_(shared, (shared_normaliser - total).exp().to(own.dtype))
    return own.reshape(rows, tokens, heads, -1).contiguous(), None


def _slides(module: Any) -> bool:
    config = getattr(module, "config", None)
    kinds = getattr(config, "layer_types", None)
    return kinds[module.layer_idx] != "full_attention" if kinds else bool(getattr(config, "sliding_window", None))


def _attend_to_prefix(query: Tensor, prefix: KeysValues, scale: float, view: View) -> tuple[Tensor, ...]:
    """Every row's queries as one long row. The results are [row, token, key head, head of its group, ...]."""
    key, value = (part[:, :, view.first :] for part in prefix)
    (rows, heads, tokens, size), key_heads = query.shape, key.shape[1]
    group = heads // key_heads
    queries = query.reshape(rows, key_heads, group, tokens, size).permute(1, 0, 3, 2, 4).reshape(1, key_heads, -1, size)
    mask = None if view.prefix is None else view.prefix.flatten(0, 1).repeat_interleave(group, 0)[None, None]
    found = attend(queries, key, value, scale, mask, causal=False)
    return tuple(part.reshape(key_heads, rows, tokens, group, -1).permute(1, 2, 0, 3, 4) for part in found)


def attend(
    query: Tensor, key: Tensor, value: Tensor, scale: float, mask: Tensor | None, *, causal: bool
) -> tuple[Tensor, Tensor]:
    """Attention's output, and the logarithm of its normaliser [row, head, query]."""
    if key.shape[-1] != value.shape[-1]:
        return attend_anywhere(query.float(), key.float(), value, scale, mask, causal=causal)
    if query.device.type == "cuda":
        return attend_on_cuda(query, key, value, scale, mask, causal=causal)
    bias = None if mask is None else query.new_zeros(mask.shape).masked_fill_(~mask, _hidden(query))
    result: tuple[Tensor, Tensor] = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu(
        query, key, value, is_causal=causal, attn_mask=bias, scale=scale
    )
    return result


def attend_on_cuda(
    query: Tensor, key: Tensor, value: Tensor, scale: float, mask: Tensor | None, *, causal: bool
) -> tuple[Tensor, Tensor]:
    """`attend` by the memory-efficient kernel, the one fused kernel that takes a mask and float32."""
    rows, heads, queries, _ = query.shape
    key, value = (part.repeat_interleave(heads // part.shape[1], 1) for part in (key, value))
    bias, keys = None, key.shape[2]
    if mask is not None:
        # The kernel wants each row of the bias to start at a multiple of 16.
        bias = query.new_zeros(*mask.shape[:3], -(-keys // 16) * 16)[..., :keys]
        bias = bias.masked_fill_(~mask.to(query.device), _hidden(query)).expand(rows, heads, queries, keys)
    output, normaliser, *_ = _efficient_attention(query.contiguous(), key, value, bias, True, 0.0, causal, scale=scale)
    return output, normaliser[..., :queries]  # it comes padded


def attend_anywhere(
    query: Tensor, key: Tensor, value: Tensor, scale: float, mask: Tensor | None, *, causal: bool
) -> tuple[Tensor, Tensor]:
    """`attend` from matrix products. Values may have another size than the keys."""
    if key.shape[1] != query.shape[1]:
        key, value = (part.repeat_interleave(query.shape[1] // part.shape[1], 1) for part in (key, value))
    factors = query.flatten(0, 1), key.flatten(0, 1).mT
    scores = torch.bmm(*factors)
    if scores.dtype != torch.float32:  # the sum is taken in float32, so a second product gives what was rounded away
        scores = scores.float() + torch.baddbmm(scores, *factors, beta=-1)
    scores = scores.view(*query.shape[:3], -1) * scale
    if causal:
        mask = torch.ones(scores.shape[2:], dtype=torch.bool).tril()
    if mask is not None:
        scores = scores.masked_fill(~mask.to(scores.device), _hidden(scores))
    weights = scores.softmax(-1)
    return weights.to(value.dtype) @ value, scores.amax(-1) - weights.amax(-1).log()


def _hidden(like: Tensor) -> float:
    """The score of a masked key. It is finite, since a window can hide the whole prefix from a query."""
    return torch.finfo(like.dtype).min / 2
