"""Whether a LAS or LAZ file holds what it claims.

laspy and lazrs trust each count and length: a wrong one takes all memory, or ends the process.
"""

import os
import struct
from typing import BinaryIO

import laspy
import lazrs

from mpp.io.formats.checks import Unreadable, check_spent, check_whole, unpadded

_RECORD, _EXTENDED_RECORD = 54, 60  # bytes before the data of a VLR, and of an EVLR
_FIRST_LAYERED = 6  # from this point format on, LAZ compresses each dimension as a layer


def check_records(file: BinaryIO) -> None:
    """The variable length records, before and after the points."""
    size = _size(file)
    signature, minor, header_size, points_at, count = _unpack(file, 0, "<4s21xB68xH2I")
    if signature != b"LASF":
        raise Unreadable("it does not start with 'LASF'")
    check_whole(size, points_at, "bytes before its points")
    check_whole((points_at - header_size) // _RECORD, count, "records in its header")
    at, count = _unpack(file, 235, "<QI") if minor >= 4 else (0, 0)
    check_whole(max(size - at, 0) // _EXTENDED_RECORD, count, "records after its points")
    for _ in range(count):
        at += _EXTENDED_RECORD + _unpack(file, at, "<20xQ")[0]
        check_whole(size, at, "bytes")
    file.seek(0)


def check_rows(file: BinaryIO, header: laspy.LasHeader) -> None:
    """The points of a file that is not compressed."""
    start, row = header.offset_to_point_data, header.point_format.size
    extended = header.start_of_first_evlr if header.number_of_evlrs else 0
    later = [at for at in (extended, header.start_of_waveform_data_packet_record) if at > start]
    held = (min([_size(file), *later]) - start) // row
    check_whole(held, header.point_count, "points")
    if held > header.point_count:
        file.seek(start + header.point_count * row)
        check_spent(unpadded(file.read(row)))


def find_chunks(file: BinaryIO, header: laspy.LasHeader, layout: bytes) -> list[tuple[int, int]]:
    """The points and the bytes of each compressed chunk. `layout` is the data of LASzip's VLR."""
    point_format, start = header.point_format, header.offset_to_point_data + 8
    usual = lazrs.LazVlr.new_for_compression(point_format.id, point_format.num_extra_bytes)
    if _items(layout) != _items(usual.record_data()):
        raise Unreadable("its compression does not fit its point format")
    (table_at,) = _unpack(file, start - 8, "<q")
    if table_at < start:  # a writer that could not go back gives it at the end
        (table_at,) = _unpack(file, _size(file) - 8, "<q")
    if not start <= table_at <= _size(file) - 8:
        raise Unreadable("it is cut short: its table of chunks is missing")
    # A chunk starts with one point that is not compressed, but the last may be empty.
    most = (table_at - start) // point_format.size + 1
    check_whole(most, _unpack(file, table_at, "<4xI")[0], "chunks")
    file.seek(start - 8)
    table = lazrs.read_chunk_table(file, vlr := lazrs.LazVlr(layout))
    check_whole(table_at - start, sum(size for _, size in table), "compressed bytes")
    chunks = [(count, size) for count, size in table if count and size >= point_format.size]
    held = sum(count for count, _ in chunks)
    check_whole(held, header.point_count, "points")
    if not vlr.uses_variable_size_chunks():  # the table then calls the last one full too
        chunks[-1] = chunks[-1][0] - (held - header.point_count), chunks[-1][1]
    check_spent(sum(max(count, 1) for count, _ in chunks) > header.point_count)
    if point_format.id >= _FIRST_LAYERED:
        _check_layers(file, start, point_format, chunks)
    return chunks


def _check_layers(
    file: BinaryIO, at: int, point_format: laspy.PointFormat, chunks: list[tuple[int, int]]
) -> None:
    """After its first point, a chunk states its number of points and the size of each layer."""
    optional = {"red", "nir", "wavepacket_index"} & {*point_format.standard_dimension_names}
    layers = 9 + len(optional) + point_format.num_extra_bytes
    for count, size in chunks:
        held, *sizes = _unpack(file, at + point_format.size, f"<{1 + layers}I")
        check_whole(size, sum(sizes), "bytes of a chunk")
        check_whole(held, count, "points of a chunk")
        check_spent(held > count)
        at += size


def _items(layout: bytes) -> list[tuple[int, int]]:
    """The type and the size of each part of a point, without the version of its coder."""
    (count,) = struct.unpack_from("<H", layout, 32)
    return list(struct.iter_unpack("<2H2x", layout[34 : 34 + 6 * count]))


def _size(file: BinaryIO) -> int:
    return os.fstat(file.fileno()).st_size


def _unpack(file: BinaryIO, at: int, layout: str) -> tuple:
    check_whole(_size(file), at + struct.calcsize(layout), "bytes")
    file.seek(at)
    return struct.unpack(layout, file.read(struct.calcsize(layout)))
