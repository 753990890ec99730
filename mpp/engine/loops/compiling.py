"""Training under torch.compile, with a way back if that fails."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch
from torch import Tensor

from mpp.errors import UserError
from mpp.registry import check_options

_WORTH_COMPILING = 5000  # iterations; a shorter run would lose more by the wait than it gains


def choose_options(
    setting: object, device: torch.device, iterations: int, graphs: bool
) -> dict | None:
    """The arguments of `torch.compile` for the config's `compile`, or None to go without."""
    if setting is None:
        setting = device.type == "cuda" and iterations >= _WORTH_COMPILING
    if not isinstance(setting, bool | dict):
        raise UserError(f"compile takes True, False or torch.compile's options, got {setting!r}.")
    if setting is False:
        return None
    given = {} if setting is True else dict(setting)
    check_options(torch.compile, given)
    options: dict[str, Any] = {"fullgraph": True, "dynamic": False}
    if graphs and device.type == "cuda" and not given.keys() & {"backend", "options"}:
        options["mode"] = "reduce-overhead"
    return options | given


class CompiledStep:
    """Runs a training step with the model and its preprocessor compiled.

    They are swapped for the step only, so hooks, validation and checkpoints see the plain model.
    """

    def __init__(self, runner: Any, options: dict) -> None:
        self.runner, model = runner, runner.bare_model
        torch.compiler.reset()  # an earlier run's graphs would hold memory, and count to a limit
        runner.logger.info(f"Compiling with {options}. The first steps can take minutes.")
        modules = model.data_preprocessor, model
        self.forwards = {module: _compile(module.forward, options) for module in modules}
        # What a forward pass may change: statistics, and MoCo's queue and frozen copy.
        self.state = [*model.buffers(), *(p for p in model.parameters() if not p.requires_grad)]
        self.saved = [tensor.clone() for tensor in self.state]

    def __call__(self, step: Callable[[], dict], seed: Callable[[], None]) -> dict:
        """If `step` fails compiled, it is undone and seeded again. It then runs plain, for good."""
        if not self.forwards:
            return step()
        done = self.runner.optim_wrapper.inner_count
        _copy(self.saved, self.state)
        try:
            with self._swapped(), _like_eager():
                torch.compiler.cudagraph_mark_step_begin()  # the last step's outputs may go
                return step()
        except Exception as error:
            if self.runner.optim_wrapper.inner_count != done:  # in the optimiser, not compiled
                raise
            reason = f"{type(error).__name__}: {error}".strip().partition("\n")[0]
        self.forwards.clear()
        torch.compiler.reset()
        _copy(self.state, self.saved)
        seed()
        losses = step()  # a fault of the model or the data is raised here, as it would be anyway
        self.runner.logger.warning(
            f"The compiled step failed ({reason}). Going on without compilation, which is slower "
            "and gives the same results. compile=False skips the attempt."
        )
        return losses

    @contextmanager
    def _swapped(self) -> Iterator[None]:
        for module, forward in self.forwards.items():
            vars(module)["forward"] = forward
        try:
            yield
        finally:
            for module in self.forwards:
                del vars(module)["forward"]


def _compile(function: Callable, options: dict) -> Callable:
    """Compiles at the first call, so that a platform which torch refuses also has a way back."""
    compiled = cache(lambda: torch.compile(function, **options))
    return lambda *args, **kwargs: compiled()(*args, **kwargs)


@torch.no_grad()
def _copy(targets: list[Tensor], sources: list[Tensor]) -> None:
    if targets:
        torch._foreach_copy_(targets, sources)


@contextmanager
def _like_eager() -> Iterator[None]:
    from torch._dynamo import config as dynamo  # these take seconds to import
    from torch._functorch import config as functorch
    from torch._inductor import config as inductor

    from mpp.engine.loops.snapshots import KeepSnapshots

    with (
        inductor.patch(
            fallback_random=True,  # the same draws, in their order
            reorder_for_locality=False,
            reorder_for_peak_memory=False,
            joint_custom_pre_pass=KeepSnapshots(),
        ),
        dynamo.patch(optimize_ddp=False),  # one backward: all of it, or none
        functorch.patch(backward_pass_autocast="off"),  # float32 stays so
    ):
        yield
