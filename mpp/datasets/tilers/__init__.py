"""Ways to cut a cloud of any size into the blocks that a model sees."""

from mpp.datasets.tilers.balls import BallTiler
from mpp.datasets.tilers.base import Tiler, WholeShape
from mpp.datasets.tilers.columns import ColumnTiler
from mpp.datasets.tilers.sizes import check_room
from mpp.datasets.tilers.suiting import suit_columns

__all__ = ["BallTiler", "ColumnTiler", "Tiler", "WholeShape", "check_room", "suit_columns"]
