"""PCL's PCD, through pypcd4. It is shown a plain header, as it refuses old and padded ones."""

import io
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from mpp.errors import needing_extra
from mpp.io.cloud import COLOURS, Cloud
from mpp.io.formats.records import Reheaded, check_count, check_whole, from_columns, narrowed
from mpp.io.formats.stated_unit import unit_in

with needing_extra("pcd"):
    import pypcd4

_BYTES = {"blue": 0, "green": 1, "red": 2, "alpha": 3}  # of a packed colour, lowest first
_NO_NUMBERS = ("rgb", "rgba", "_")


def read(path: Path) -> Cloud:
    with Reheaded(path) as file:
        lines = file.header("DATA")
        header = {keyword: words for keyword, *words in lines}
        names = header["FIELDS"]
        counts = list(map(int, header.get("COUNT", ["1"] * len(names))))
        layout = zip(names, header["SIZE"], header["TYPE"], counts, strict=True)
        names, sizes, types, widths = zip(*(row for row in layout if row[3]), strict=True)  # type: ignore[assignment]
        length = int(
            np.prod(list(map(int, header.get("POINTS") or header["WIDTH"] + header["HEIGHT"])))
        )
        check_count(length)
        if sum(widths) > path.stat().st_size:
            raise ValueError(f"it is too short for rows of {sum(widths):,} values")
        singles = [
            name
            for name, *kind in zip(names, types, sizes, strict=True)
            if kind == ["F", "4"]
            and header["DATA"][0] == "ascii"
            and name.lower() not in _NO_NUMBERS
        ]
        metadata = pypcd4.MetaData(
            fields=tuple(f"field{index}" for index in range(len(names))),
            size=tuple(8 if n in singles else size for n, size in zip(names, sizes, strict=True)),
            type=types,
            count=widths,
            points=length,
            width=length,
            data=pypcd4.Encoding(header["DATA"][0]),
        )
        rows = _read_rows(file, metadata, path.stat().st_size - file.tell())
    check_whole(len(rows), length, "points")
    columns, keys = {}, iter(rows.dtype.names or ())
    for name, width in zip(names, widths, strict=True):
        own = [next(keys) for _ in range(width)]
        if name == "_":  # padding
            continue
        if width > 1:
            values = structured_to_unstructured(rows[own])
            # Compressed files hold a field's rows one after another, where pypcd4 sees columns.
            columns[name] = values.T.reshape(-1, width) if "compr" in metadata.data else values
        elif name.lower() in ("rgb", "rgba") and rows.dtype[own[0]].itemsize == 4:
            packed = rows[own[0]][:, None].view(np.uint8)  # by bits, though it is called a float
            columns |= {key: packed[:, _BYTES[key]] for key in [*COLOURS, "alpha"][: len(name)]}
        else:
            columns[name] = rows[own[0]]
    unit = unit_in(words for keyword, *words in lines if keyword == "#")
    return replace(from_columns(narrowed(columns, singles)), unit=unit)


def _read_rows(file: Reheaded, metadata: pypcd4.MetaData, size: int) -> np.ndarray:
    dtype = metadata.build_dtype()
    if metadata.data == "ascii":  # pypcd4 splits only at single spaces
        start = file.tell()
        file.seek(0)
        skipped = len(file.read(start).splitlines())  # NumPy reads a path faster than a stream
        with warnings.catch_warnings(action="ignore"):  # of a file with no rows
            return np.loadtxt(file.name, dtype, skiprows=skipped, encoding="latin1", ndmin=1)
    if metadata.data == "binary":
        check_whole(size // dtype.itemsize, metadata.points, "points")
    else:
        packed, unpacked = map(int, np.frombuffer(file.read(8), "<u4"))
        file.seek(-8, io.SEEK_CUR)
        check_whole(size - 8, packed, "compressed bytes")
        check_whole(unpacked // dtype.itemsize, metadata.points, "points")
    file.show(metadata.compose_header().splitlines())
    return pypcd4.PointCloud.from_fileobj(file).pc_data
