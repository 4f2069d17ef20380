"""Steps along one arc for all the lanes of distances [N, LANES], as vector instructions.

They are written in LLVM's vector types, because numba does not vectorise a loop with a minimum.
numba caches their callers by the date of paths.py alone, so change that file along with this one.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 32
_ROW = ir.VectorType(ir.DoubleType(), LANES)


def _row(context: Any, builder: Any, kind: Any, distances: Any, node: Any) -> Any:
    data = context.make_array(kind)(context, builder, distances).data
    return builder.gep(builder.bitcast(data, _ROW.as_pointer()), [node])


def _in_every_lane(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_ROW(None), value, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, LANES)(None))


def _least(builder: Any, row: Any) -> Any:
    while (half := row.type.count // 2) > 0:
        places = ir.VectorType(cgutils.int32_t, half)
        low, high = (
            builder.shuffle_vector(row, row, places(list(range(start, start + half))))
            for start in (0, half)
        )
        row = builder.select(builder.fcmp_ordered("<", low, high), low, high)
    return builder.extract_element(row, cgutils.int32_t(0))


@intrinsic
def relax(_context: Any, distances: Any, _tail: Any, _head: Any, _length: Any) -> Any:
    """Lower the head's distances by way of the tail. Returns the least that fell, or inf."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        tail, head = (_row(context, builder, distances, arguments[0], i) for i in arguments[1:3])
        before, old = builder.load(tail, align=8), builder.load(head, align=8)
        new = builder.fadd(before, _in_every_lane(builder, arguments[3]))
        # An arc too short to change the sum must still lead away from the source.
        barely = builder.fmul(before, _ROW([1 + 2.0**-52] * LANES))
        new = builder.select(builder.fcmp_ordered("<", new, barely), barely, new)
        falls = builder.fcmp_ordered("<", new, old)
        builder.store(builder.select(falls, new, old), head, align=8)
        return _least(builder, builder.select(falls, new, _ROW([float("inf")] * LANES)))

    return types.float64(distances, types.intp, types.intp, types.float64), generate


@intrinsic
def arrivals(
    _context: Any, distances: Any, _tail: Any, _head: Any, _length: Any, _slack: Any
) -> Any:
    """A bit for each lane in which the arc ends a path within `slack` times the shortest."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        tail, head = (
            builder.load(_row(context, builder, distances, arguments[0], node), align=8)
            for node in arguments[1:3]
        )
        length, slack = (_in_every_lane(builder, value) for value in arguments[3:])
        short = builder.fcmp_ordered("<=", builder.fadd(tail, length), builder.fmul(head, slack))
        onward = builder.fcmp_ordered("<", tail, head)  # or a very short arc would make a cycle
        return builder.bitcast(builder.and_(short, onward), ir.IntType(LANES))

    return types.uint32(distances, types.intp, types.intp, types.float64, types.float64), generate
