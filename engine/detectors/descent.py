"""Steps of gradient descent, which a GPU replays from a recording.

The networks are small, so a GPU computes a step faster than Python can launch its kernels. A CUDA graph
launches them all at once, but needs every tensor in a fixed place and shape.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import torch
from torch import Tensor

_HEADROOM = 1.25


class Descent:
    """Each batch, a tensor or nested named tuples of them, gives one step."""

    def __init__(self, optimiser: torch.optim.Optimizer, loss: Callable[[Any], Tensor]) -> None:
        self.optimiser, self.loss = optimiser, loss

    def run(self, batches: Iterable) -> None:
        for batch in batches:
            self._differentiate(batch)
            self.optimiser.step()

    def _differentiate(self, batch: Any) -> None:
        self.optimiser.zero_grad()
        self.loss(batch).backward()


class ReplayedDescent(Descent):
    """`loss` must never wait for the device, and draw only from `noise`. No other thread may use the GPU.

    Batches that differ in length are padded with rows of zeros, which must then add nothing to the loss.
    """

    def __init__(
        self, optimiser: torch.optim.Optimizer, loss: Callable[[Any], Tensor], noise: torch.Generator
    ) -> None:
        super().__init__(optimiser, loss)
        self.noise, self.padded = noise, Padded()
        # With a stream of its own, a step runs while the next batch is being prepared.
        self.stream = torch.cuda.Stream()

    def run(self, batches: Iterable) -> None:
        preparing = torch.cuda.current_stream()
        for batch in batches:
            self.stream.wait_stream(preparing)
            with torch.cuda.stream(self.stream):
                for tensor in _tensors(batch):
                    tensor.record_stream(self.stream)
                if self.padded.load(batch):
                    self._record()
                self.recording.replay()
                self.optimiser.step()
        preparing.wait_stream(self.stream)

    def _record(self) -> None:
        self._differentiate(self.padded.batch)  # libraries set themselves up on their first call
        self.recording = torch.cuda.CUDAGraph()
        self.recording.register_generator_state(self.noise)
        with torch.cuda.graph(self.recording, stream=self.stream, capture_error_mode="thread_local"):
            self._differentiate(self.padded.batch)


class Padded:
    """The latest batch, in tensors that stay in place until a batch outgrows them."""

    batch: Any = None

    def load(self, batch: Any) -> bool:
        """Returns whether the tensors are new."""
        before = self.batch
        if before is None:
            self.batch = _mapped(torch.empty_like, batch)
        elif any(len(new) > len(room) for room, new in zip(_tensors(before), _tensors(batch), strict=True)):
            self.batch = _mapped(_enlarged, before, batch)
        for room, new in zip(_tensors(self.batch), _tensors(batch), strict=True):
            room.zero_()[: len(new)] = new
        return self.batch is not before


def _enlarged(room: Tensor, new: Tensor) -> Tensor:
    return room.new_empty(max(len(room), int(_HEADROOM * len(new))), *room.shape[1:])


def _tensors(batch: Any) -> list[Tensor]:
    return [batch] if isinstance(batch, Tensor) else [each for part in batch for each in _tensors(part)]


def _mapped(function: Callable[..., Tensor], *batches: Any) -> Any:
    if isinstance(batches[0], Tensor):
        return function(*batches)
    return type(batches[0])(*map(partial(_mapped, function), *batches))
