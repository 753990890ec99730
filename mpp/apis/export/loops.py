"""The searches as loops of standard ONNX operators.

They round as our kernels do, and ONNX's ArgMax and TopK also give ties to the lower index.
"""

# These functions are compiled by onnxscript, whose types are not Python's. A loop's body states no
# return type, because onnxscript would take it for that of the function around it.
# mypy: ignore-errors

import math

import torch
from onnxscript import FLOAT, INT64, graph, script
from onnxscript import opset18 as op

import mpp.apis.export.searches  # noqa: F401  (defines the operators)

OPSET = op.version
_FAR = math.inf
Floats, Integers = FLOAT[...], INT64[...]  # of any shape. Bare, they would be scalars


@script()
def _planes(points: Floats) -> tuple[Floats, Floats, Floats]:
    """(B, N, 3) -> x, y and z, each (B, 1, N)."""
    x, y, z = op.Split(op.Transpose(points, perm=[0, 2, 1]), axis=1, num_outputs=3)
    return x, y, z


@script()
def _squared_distances(queries: Floats, x: Floats, y: Floats, z: Floats) -> Floats:
    """(B, Q, 3) and the planes -> (B, Q, N)."""
    query_x, query_y, query_z = op.Split(queries, axis=2, num_outputs=3)
    dx = x - query_x
    dy = y - query_y
    dz = z - query_z
    return dx * dx + dy * dy + dz * dz


@script()
def _farthest(points: Floats, start: Integers, count: int) -> Integers:
    x, y, z = _planes(points)
    first = op.Unsqueeze(start, [1, 2])
    far = op.Expand(op.Constant(value_float=_FAR), op.Shape(x))
    taken = op.Expand(op.Constant(value_float=-1.0), op.Shape(first))

    @graph()
    def pick(gaps: Floats, last: Integers, step: Integers):
        # Not from `points`: onnxruntime may drop a cast whose result only a loop's body reads.
        query = op.Concat(
            op.GatherElements(x, last, axis=2),
            op.GatherElements(y, last, axis=2),
            op.GatherElements(z, last, axis=2),
            axis=2,
        )
        squared = _squared_distances(query, x, y, z)
        closer = op.ScatterElements(op.Min(gaps, squared), last, taken, axis=2)
        return closer, op.ArgMax(closer, axis=2), op.Squeeze(last, [1, 2])

    steps = op.Range(0, op.Constant(value_int=count), 1)
    _gaps, _last, picks = op.Scan(
        far, first, steps, body=pick, num_scan_inputs=1, scan_output_axes=[1]
    )
    return picks


@script()
def _nearest(blocks: Floats, points: Floats, k: int) -> tuple[Floats, Integers]:
    x, y, z = _planes(points)
    count = op.Unsqueeze(op.Constant(value_int=k), [0])

    @graph()
    def search(queries: Floats):
        least, rows = op.TopK(_squared_distances(queries, x, y, z), count, largest=0)
        return least, rows

    squared, indices = op.Scan(
        blocks, body=search, num_scan_inputs=1, scan_input_axes=[1], scan_output_axes=[1, 1]
    )
    return squared, indices


@script()
def _within(blocks: Floats, points: Floats, limit: Floats, k: int) -> Integers:
    x, y, z = _planes(points)
    count = op.Unsqueeze(op.Constant(value_int=k), [0])

    @graph()
    def search(queries: Floats):
        inside = op.CastLike(_squared_distances(queries, x, y, z) < limit, limit)
        found, rows = op.TopK(inside, count)  # all that are inside tie, so the first win
        return op.Where(found > 0.0, rows, -1)

    return op.Scan(
        blocks, body=search, num_scan_inputs=1, scan_input_axes=[1], scan_output_axes=[1]
    )


TRANSLATIONS: dict = {
    torch.ops.mpp.farthest.default: _farthest,
    torch.ops.mpp.nearest.default: _nearest,
    torch.ops.mpp.within.default: _within,
}
SUBROUTINES = _planes, _squared_distances  # the exporter leaves out what a translation calls
