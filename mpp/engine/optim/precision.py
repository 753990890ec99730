"""Mixed-precision training on any device. mmengine's own wrapper insists on a GPU."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from mmengine.optim import OptimWrapper
from torch import Tensor, nn

from mpp.engine.optim.clipping import PercentileClipper
from mpp.errors import unknown
from mpp.registry import OPTIM_WRAPPERS, call_checked, check_options

_DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies in bfloat16. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def resolve_precision(name: str, device: torch.device) -> str:
    """`auto` is bfloat16 where the hardware has it. `amp` takes float16 on the other GPUs."""
    if name in _DTYPES:
        return name
    if name not in ("auto", "amp"):
        raise unknown("precision", name, ["auto", "amp", *_DTYPES])
    if has_bfloat16(device):
        return "bf16"
    return "fp16" if name == "amp" and device.type == "cuda" else "fp32"


def autocast(precision: str, device: torch.device) -> torch.autocast:
    """A context in which products run at a precision that `resolve_precision` gave."""
    dtype = None if precision == "fp32" else _DTYPES[precision]
    return torch.autocast(device.type, dtype, bool(dtype))


@OPTIM_WRAPPERS.register_module()
class PrecisionOptimWrapper(OptimWrapper):
    """Runs the training forward pass under autocast, and scales the loss in float16.

    `clip_grad` takes mmengine's options, or `type="percentile"` and a `percentile`.
    """

    clip_grad_kwargs: dict | None

    def __init__(
        self,
        optimizer: torch.optim.Optimizer,
        precision: str = "auto",
        accumulative_counts: int = 1,
        clip_grad: dict | None = None,
    ) -> None:
        self.clipper: PercentileClipper | None = None
        if isinstance(clip_grad, dict) and clip_grad.get("type") == "percentile":
            options = {key: value for key, value in clip_grad.items() if key != "type"}
            self.clipper, clip_grad = call_checked(PercentileClipper, options), None
        super().__init__(optimizer, accumulative_counts, clip_grad)
        if self.clipper:
            self.clip_func, self.clip_grad_kwargs, self.grad_name = self.clipper, {}, "grad_norm"
        elif clip_grad:
            check_options(self.clip_func, clip_grad)
        self.device = optimizer.param_groups[0]["params"][0].device
        self.precision = resolve_precision(precision, self.device)
        self.scaler = torch.amp.GradScaler(self.device.type, enabled=self.precision == "fp16")

    @contextmanager
    def optim_context(self, model: nn.Module) -> Iterator[None]:
        with super().optim_context(model), autocast(self.precision, self.device):
            yield

    def backward(self, loss: Tensor, **kwargs: Any) -> None:
        super().backward(self.scaler.scale(loss), **kwargs)

    def step(self, **kwargs: Any) -> None:
        if self.clip_grad_kwargs is not None:
            self.scaler.unscale_(self.optimizer)
            self._clip_grad()
        self.scaler.step(self.optimizer, **kwargs)
        self.scaler.update()

    def _clip_grad(self) -> None:
        """As mmengine's, without reading the norm."""
        parameters = [p for group in self.optimizer.param_groups for p in group["params"]]
        if parameters := [p for p in parameters if p.requires_grad and p.grad is not None]:
            norm = self.clip_func(parameters, **self.clip_grad_kwargs or {})
            if norm is not None:
                self.message_hub.update_scalar(f"train/{self.grad_name}", norm)

    def state_dict(self) -> dict:
        state = {**super().state_dict(), "loss_scaler": self.scaler.state_dict()}
        if self.clipper:
            state["grad_norms"] = self.clipper.norms.cpu().double()
        return state

    def load_state_dict(self, state_dict: dict) -> None:
        if scaler := state_dict.pop("loss_scaler", None):
            self.scaler.load_state_dict(scaler)
        norms = state_dict.pop("grad_norms", None)
        if self.clipper and norms is not None:
            self.clipper.norms = norms
        super().load_state_dict(state_dict)
