"""Data loaders whose every batch is a function of (seed, step, rank)."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from logging import Logger
from typing import Any, NamedTuple

import numpy as np
import torch
from mmengine.dist import get_dist_info, get_world_size
from torch.utils.data import DataLoader, Dataset, Sampler, default_collate

from mpp.datasets.blocks import SceneBlocks
from mpp.datasets.scenes import SceneDataset
from mpp.datasets.tilers import Tiler
from mpp.engine.data.resident import ResidentShapes, keep_on_device
from mpp.engine.data.workers import Loader, heed_only_parent
from mpp.errors import UserError, blaming_config, check_positive
from mpp.registry import DATASETS
from mpp.seeding import Stream, derive_seed, seed_host


class Request(NamedTuple):
    """A batch to read."""

    indices: Sequence[int]
    seed: int


class BatchReader(Dataset):
    """Reads requests from a data set, seeded alike in the main process and in any worker."""

    def __init__(self, dataset: Any, resident: ResidentShapes | None = None) -> None:
        self.dataset, self.resident = dataset, resident
        self.metainfo = getattr(dataset, "metainfo", {})
        self.caveat = getattr(dataset, "caveat", None)

    def describe(self) -> str:
        facts = {
            "split": getattr(self.dataset, "split", None),
            "up axis": self.metainfo.get("up"),
            "from": getattr(self.dataset, "origin", None),
        }
        known = "".join(f", {name} {value}" for name, value in facts.items() if value)
        return f"{len(self):,} samples of {type(self.dataset).__name__}{known}"

    def announce(self, logger: Logger, action: str) -> None:
        logger.info(f"{action} {self.describe()}.")
        if self.caveat:
            logger.warning(self.caveat)

    def name(self, index: int) -> str:
        return self.dataset.names[index] if hasattr(self.dataset, "names") else str(index)

    def spread(self, count: int) -> list[int]:
        """At most `count` samples, spread evenly over the data set."""
        return np.unique(np.linspace(0, len(self) - 1, count).round().astype(int)).tolist()

    def read_spread(self, count: int) -> dict:
        return self[Request(self.spread(count), seed=0)]

    def __len__(self) -> int:
        return len(self.dataset)

    def __getitem__(self, request: Request) -> dict:
        if self.resident:
            return self.resident.get_batch(request.indices)
        seed_host(request.seed)
        if hasattr(self.dataset, "get_batch"):
            return self.dataset.get_batch(request.indices)
        samples = [self.dataset[index] for index in request.indices]
        return {**default_collate(samples), "index": torch.tensor(request.indices)}


class TrainSampler(Sampler[Request]):
    """Cuts each epoch's shuffle into whole batches, and gives this rank its share of each.

    The rest is dropped, as is an unfinished round of gradient accumulation, so that an epoch ends
    on an optimiser step. A data set smaller than a batch is one batch.
    """

    def __init__(self, size: int, total_batch: int, accumulation: int, seed: int) -> None:
        self.rank, self.world_size = get_dist_info()
        self.size, self.seed, self.accumulation = size, seed, accumulation
        check_positive("optim_wrapper.accumulative_counts", accumulation)
        self.total_batch = min(total_batch, size // accumulation)
        if size < accumulation:
            raise UserError(
                f"{size} samples cannot fill {accumulation} batches. "
                "Lower optim_wrapper.accumulative_counts."
            )
        if self.total_batch < self.world_size:
            raise UserError(
                f"{size} samples at a total batch of {total_batch} leave nothing for some of the "
                f"{self.world_size} processes. Raise the batch, or start fewer processes."
            )
        self.epoch = 0
        self.skip = 0  # the batches of this epoch that a resumed run has done

    @property
    def share(self) -> float:
        return len(range(self.rank, self.total_batch, self.world_size)) / self.total_batch

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return self.size // (self.total_batch * self.accumulation) * self.accumulation

    def __iter__(self) -> Iterator[Request]:
        shuffler = np.random.RandomState(derive_seed(Stream.ORDER, self.seed, self.epoch))
        order = shuffler.permutation(self.size)[: len(self) * self.total_batch]
        for place, batch in list(enumerate(order.reshape(len(self), -1)))[self.skip :]:
            seed = derive_seed(Stream.LOADING, self.seed, self.epoch, place, self.rank)
            yield Request(batch[self.rank :: self.world_size].tolist(), seed)


@dataclass
class LoaderConfig:
    """The keys of `train_dataloader`, `val_dataloader` and `test_dataloader`."""

    dataset: dict
    total_batch_size: int | None = None  # divided among the processes
    batch_size: int | None = None  # for each process; wins when it is set
    num_workers: int = 0
    pin_memory: bool = True
    persistent_workers: bool = True
    on_device: bool = True  # in training, keep packed objects on the GPU if they fit

    def total_batch(self) -> int:
        if self.batch_size is None:
            return check_positive("A loader's total_batch_size", self.total_batch_size)
        return check_positive("A loader's batch_size", self.batch_size) * get_world_size()

    def build_for_training(
        self, accumulation: int, seed: int, tiler: Tiler | None, device: torch.device | None = None
    ) -> DataLoader:
        total_batch, dataset = self.total_batch(), DATASETS.build(self.dataset)
        if isinstance(dataset, SceneDataset):
            if tiler is None:
                raise UserError("Training on scenes needs a model with a `tiler`.")
            dataset = SceneBlocks(dataset, tiler)
        sampler = TrainSampler(len(dataset), total_batch, accumulation, seed)
        if device and self.on_device and (resident := keep_on_device(dataset, device)):
            return DataLoader(BatchReader(dataset, resident), batch_size=None, sampler=sampler)
        return self._loader(dataset, sampler)

    def build_for_evaluation(self) -> DataLoader:
        """Every sample once, dealt to the ranks in turn, as mmengine's metrics expect."""
        rank, world_size = get_dist_info()
        step, dataset = max(self.total_batch() // world_size, 1), DATASETS.build(self.dataset)
        mine = range(rank, len(dataset), world_size)
        requests = [
            Request(list(mine[start : start + step]), derive_seed(Stream.LOADING, mine[start]))
            for start in range(0, len(mine), step)
        ]
        return self._loader(dataset, requests)

    def _loader(self, dataset: Any, requests: Iterable[Request]) -> DataLoader:
        with blaming_config("a data loader"):
            return Loader(
                BatchReader(dataset),
                batch_size=None,
                sampler=requests,
                num_workers=self.num_workers,
                worker_init_fn=heed_only_parent,
                pin_memory=self.pin_memory and torch.cuda.is_available(),
                persistent_workers=self.persistent_workers and self.num_workers > 0,
            )
