"""What the inferencers share."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import scipy
import torch
from mmengine.structures import BaseDataElement
from torch import Tensor, nn

from mpp.apis.models import as_model, sees_unit_sphere
from mpp.datasets.doubts import find_doubt
from mpp.datasets.fitting import Fitted, fit_object
from mpp.datasets.surfaces import spread_points
from mpp.datasets.tilers import check_room
from mpp.datasets.transforms import SamplePoints
from mpp.datasets.units import in_metres
from mpp.engine.devices import pick_device, prepare_device
from mpp.engine.optim.precision import autocast, resolve_precision
from mpp.errors import UserError, check_positive, naming
from mpp.io.cloud import Cloud
from mpp.io.finding import find_files
from mpp.io.reading import as_cloud, read_points
from mpp.models import Detector
from mpp.models.layers.precision import widen
from mpp.ops import turn_up
from mpp.ops.axes import checked_axis

Result = dict[str, Any]
_Waiting = tuple[object, Cloud, Any]  # a name for messages, the cloud, and what `prepare` gave
_POINTS_HELD = 2**22  # a batch ends early once its files have this many points


class Inferencer:
    """A model, with what its weights say of its classes and its input.

    Args:
        model: A zoo name, a weights file or a checkpoint; a config, with `pretrained`; or a model.
        device: By default the best one here. A model that is given stays where it is.
        up: The inputs' up axis. By default that of the files that it was trained on.
        units: Of files that state none, for a model that works in metres: m, cm, mm, in, ft or
            us-ft. By default that of the training files.
        precision: Of the model's products: fp32, bf16, fp16 or auto. Results are float32.
    """

    task: Any = nn.Module

    def __init__(
        self,
        model: str | Path | nn.Module,
        pretrained: bool | str | Path = True,
        device: str | torch.device | None = None,
        up: str | None = None,
        units: str | None = None,
        precision: str = "fp32",
    ) -> None:
        self.model: Any = as_model(model, pretrained)
        if not isinstance(self.model, self.task):
            raise UserError(
                f"{type(self).__name__} needs a {self.task.__name__}, and this is a "
                f"{type(self.model).__name__}."
            )
        if device or self.model is not model:
            prepare_device(place := pick_device(str(device or "auto")))
            self.model.to(place)
        self.meta = getattr(self.model, "dataset_meta", {})
        numbers = map(str, range(getattr(self.model, "num_classes", 0)))
        self.names = self.meta.get(getattr(self.model, "classes_key", "classes"), [*numbers])
        self.up = checked_axis(up or self.meta.get("up", "z"))
        self.up_is_stated, self.units = bool(up), units
        self.usual_units = self.meta.get("units")  # of the training files
        self.precision = resolve_precision(precision, self._device())
        self.tiler: Any = getattr(self.model, "tiler", None)
        self.takes_scenes = bool(self.tiler) or isinstance(self.model, Detector)
        self.in_metres = self.takes_scenes or not sees_unit_sphere(self.model)

    def __call__(
        self, inputs: Any, return_datasamples: bool = False, batch_size: int = 32
    ) -> list[Any]:
        """A dict for each cloud, or with `return_datasamples` an object with those attributes.

        `inputs` are files, folders, globs, clouds, and arrays or tensors (N, 3) or (B, N, 3).
        """
        results = [result for _, result in self.stream(_listed(inputs), batch_size)]
        return [BaseDataElement(**each) for each in results] if return_datasamples else results

    def stream(
        self,
        sources: Iterable[Any],
        batch_size: int = 32,
        guard: Callable[[], AbstractContextManager] = nullcontext,
    ) -> Iterator[tuple[Cloud, Result]]:
        """Each cloud with its result, in order. `guard` may swallow the failure of one."""
        check_positive("The batch size", batch_size)
        self.model.eval()
        waiting: list[_Waiting] = []
        for place, source in enumerate(sources):
            with guard():
                cloud = read_points(source) if isinstance(source, Path) else _cloud(source, place)
                with naming(name := cloud.path or f"Input {place}"), torch.no_grad():
                    waiting.append((name, cloud, self.prepare(cloud)))
            held = sum(len(cloud.stored) for _, cloud, _ in waiting)
            if len(waiting) >= (1 if self.takes_scenes else batch_size) or held > _POINTS_HELD:
                yield from self._finish(waiting, guard)
                waiting = []
        yield from self._finish(waiting, guard)

    def prepare(self, cloud: Cloud) -> Any:
        """The work on one cloud alone: all that can fail through its fault."""
        return self.fit(cloud)

    def predict(self, clouds: Sequence[Cloud], prepared: Sequence[Any]) -> Sequence[Result]:
        """The work on a batch."""
        raise NotImplementedError

    def at_precision(self) -> AbstractContextManager:
        """The context for a call of the model."""
        return autocast(self.precision, self._device())

    def fit(self, cloud: Cloud) -> Fitted:
        """An object as the model takes it, or a whole room in metres from its lowest corner."""
        if self.takes_scenes:
            points = self._spread(cloud)
            room = Fitted(points, points.min(0).astype(float), 1 / self.scale(cloud))
            room = room._replace(points=room.from_file(points))
            check_room(self.upright(room.points))
            return room
        sampler = self.model.data_preprocessor.sampler
        farthest, units = isinstance(sampler, SamplePoints), self._units(cloud)
        fitted = fit_object(cloud, sampler.num_points, farthest, not self.in_metres, units)
        check_has_shape(fitted.points)
        return fitted

    def surface(self, cloud: Cloud) -> tuple[np.ndarray, np.ndarray | slice]:
        """All points, z up, and a scene's in metres, with the row that stands for each of `xyz`.

        A mesh is sampled, as its vertices may leave whole faces bare.
        """
        points = self._spread(cloud)
        nearest = (
            slice(None) if cloud.faces is None else scipy.spatial.KDTree(points).query(cloud.xyz)[1]
        )
        if ((scale := self.scale(cloud)) != 1).any():
            points = points * scale
        return self.upright(points), nearest

    def scale(self, cloud: Cloud) -> np.ndarray:
        """To metres, (3,)."""
        return in_metres(cloud, self._units(cloud))

    def batch(self, fitted: Sequence[Fitted]) -> dict[str, Tensor]:
        """As a data set would give them."""
        return {"points": torch.from_numpy(self.upright(np.stack([f.points for f in fitted])))}

    def upright(self, points: np.ndarray) -> np.ndarray:
        return turn_up(torch.tensor(points), self.up, "z").numpy()

    def count(self, labels: np.ndarray) -> dict[str, int]:
        counts = np.bincount(labels[labels >= 0]).tolist()
        return {name: count for name, count in zip(self.names, counts, strict=False) if count}

    def _spread(self, cloud: Cloud) -> np.ndarray:
        frame = self.up, self._units(cloud), self.up_is_stated
        if self.takes_scenes and (doubt := find_doubt(cloud, *frame)):
            raise UserError(doubt)
        return spread_points(cloud, self.takes_scenes)

    def _units(self, cloud: Cloud) -> str | None:
        """On the unit sphere, a file's unit matters only where its axes have different ones."""
        units = self.units or (None if cloud.unit else self.usual_units)
        return units if self.in_metres else None

    def _device(self) -> torch.device:
        return self.model.data_preprocessor.device

    def _finish(
        self, waiting: Sequence[_Waiting], guard: Callable[[], AbstractContextManager]
    ) -> Iterator[tuple[Cloud, Result]]:
        if not waiting:
            return
        names, clouds, prepared = zip(*waiting, strict=True)
        with torch.no_grad():
            results = self.predict(clouds, prepared)
        for name, cloud, result in zip(names, clouds, results, strict=True):
            if all(np.isfinite(result.get(key, 0)).all() for key in ("pred_scores", "features")):
                file = cloud.path and str(cloud.path)
                yield cloud, dict(file=file, points=len(cloud.xyz), dropped=cloud.dropped) | result
                continue
            with guard():
                raise UserError(
                    f"{name}: The model's answer is not finite. Look for stray points far out, "
                    "and check --units and --precision."
                )


def check_has_shape(points: np.ndarray) -> None:
    """A model would name a class for anything."""
    others = points[(points != points[0]).any(1)]
    if (others == others[:1]).all():
        raise UserError(
            "It has no shape: at the model's precision, its points lie at only one or two places. "
            "If it has more, remove the stray points far out."
        )


def is_single(inputs: Any) -> bool:
    if isinstance(inputs, str | os.PathLike):
        return Path(inputs).is_file()
    if hasattr(inputs, "ndim"):  # an array, a tensor or a data frame
        return inputs.ndim < 3
    rows = inputs[0] if isinstance(inputs, list | tuple) and inputs else None
    if isinstance(rows, list | tuple):  # of numbers, in a cloud written as lists
        return bool(rows) and np.isscalar(rows[0]) and not isinstance(rows[0], str)
    return not isinstance(inputs, Iterable)


def _listed(inputs: Any) -> Iterator[Any]:
    for each in [inputs] if is_single(inputs) or isinstance(inputs, str | os.PathLike) else inputs:
        yield from find_files([each]) if isinstance(each, str | os.PathLike) else [each]


def _cloud(source: Any, place: int) -> Cloud:
    if isinstance(source, Tensor):  # NumPy has no bfloat16
        source = widen(source.detach().cpu())
    if hasattr(source, "to_records") and {"x", "y", "z"} <= {str(c).lower() for c in source}:
        source = source.to_records(index=False)  # a data frame's columns go by their names
    with naming(f"Input {place}"):
        if isinstance(source, Cloud) and not len(source.xyz):
            raise UserError("The cloud has no finite point.")
        return source if isinstance(source, Cloud) else as_cloud(source)
