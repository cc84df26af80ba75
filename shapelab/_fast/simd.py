"""Short vectors that stay in registers, for numba kernels.

numba vectorises loops over memory only, and the search needs running sums that never leave the registers.
These are LLVM's portable vector operations: it maps them onto whatever the processor has.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

I16, I32 = ir.IntType(16), ir.IntType(32)


class Vector(types.Type):
    """`width` lanes of one numeric type."""

    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Vector({dtype}, {width})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.width))


def _address(context: Any, builder: Any, signature: Any, args: Any, pointee: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), pointee.as_pointer())


def _pick(builder: Any, v: Any, lanes: Any) -> Any:
    lanes = list(lanes)
    return builder.shuffle_vector(v, v, ir.Constant(ir.VectorType(I32, len(lanes)), lanes))


def _fold(builder: Any, v: Any, combine: Any, until: int = 1) -> Any:
    """Combine the two halves of a vector until `until` lanes are left."""
    while (n := v.type.count) > until:
        v = combine(_pick(builder, v, range(n // 2)), _pick(builder, v, range(n // 2, n)))
    return v


def _spread(builder: Any, value: Any, width: int) -> Any:
    one = builder.insert_element(ir.Constant(ir.VectorType(value.type, 1), None), value, I32(0))
    return _pick(builder, one, [0] * width)


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, start: Any, width: Any) -> Any:
    """`width` lanes from flat position `start` of a C-ordered array."""
    vector = Vector(array.dtype, width.literal_value)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(
            _address(context, builder, signature, args, context.get_value_type(vector)), align=1
        )

    return vector(array, types.intp, width), generate


@intrinsic
def prefetch(_: Any, array: Any, start: Any) -> Any:
    """Start to bring flat position `start` into the cache."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args, ir.IntType(8))
        kind = ir.FunctionType(ir.VoidType(), [address.type, I32, I32, I32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, I32(0), I32(3), I32(1)])

    return types.void(array, types.intp), generate


@intrinsic(prefer_literal=True)
def spread(_: Any, value: Any, width: Any) -> Any:
    """`value` in every lane."""
    n = width.literal_value
    return Vector(value, n)(value, width), lambda _, builder, __, args: _spread(builder, args[0], n)


@intrinsic
def added(_: Any, a: Any, b: Any) -> Any:
    """The sum of each two lanes."""
    return a(a, b), lambda _, builder, __, args: builder.add(*args)


@intrinsic
def any_within(_: Any, v: Any, limit: Any) -> Any:
    """Whether any int32 lane is at most `limit`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        least = _fold(
            builder, args[0], lambda a, b: builder.select(builder.icmp_signed("<", a, b), a, b), until=8
        )
        within = builder.icmp_signed("<=", least, _spread(builder, builder.trunc(args[1], I32), 8))
        return builder.icmp_unsigned("!=", builder.bitcast(within, ir.IntType(8)), ir.IntType(8)(0))

    return types.boolean(v, types.int64), generate


@intrinsic
def totals(_: Any, a: Any, b: Any) -> Any:
    """The sums of two int32 vectors, found together."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        interleaved = [lane + half for lane in range(a.width) for half in (0, a.width)]
        both = builder.shuffle_vector(*args, ir.Constant(ir.VectorType(I32, 2 * a.width), interleaved))
        two = _fold(builder, both, builder.add, until=2)
        sums = [builder.zext(builder.extract_element(two, I32(i)), ir.IntType(64)) for i in range(2)]
        return context.make_tuple(builder, signature.return_type, sums)

    return types.UniTuple(types.int64, 2)(a, b), generate


@intrinsic
def total(_: Any, v: Any) -> Any:
    """The sum of a vector of integers."""
    return v.dtype(v), lambda _, b, __, args: b.extract_element(_fold(b, args[0], b.add), I32(0))


def _halves(builder: Any, v: Any) -> Any:
    """Each int32 lane as the two int16 coordinates that it holds."""
    return builder.bitcast(v, ir.VectorType(I16, 2 * v.type.count))


def _pair_products(builder: Any, a: Any, b: Any) -> Any:
    """Multiply int16 coordinates, and add each pair's products into an int32 lane. On x86 it is one instruction."""
    n = a.type.count
    products = builder.mul(*(builder.sext(v, ir.VectorType(I32, n)) for v in (a, b)))
    return builder.add(_pick(builder, products, range(0, n, 2)), _pick(builder, products, range(1, n, 2)))


@intrinsic
def squared_gaps(_: Any, point: Any, low: Any, high: Any) -> Any:
    """For each pair of coordinates, the squared distance of `point` from the box [low, high]."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        p, lo, hi = (_halves(builder, v) for v in args)
        above = builder.select(builder.icmp_signed(">", p, lo), p, lo)
        gap = builder.sub(p, builder.select(builder.icmp_signed("<", above, hi), above, hi))
        return _pair_products(builder, gap, gap)

    return point(point, low, high), generate


@intrinsic(prefer_literal=True)
def add_products(_: Any, sums: Any, rows: Any, factors: Any, count: Any) -> Any:
    """sums + Σ rows[j] · factors[j], over the first `count` rows of pairs of coordinates, written out in full."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = args[0]
        rows_at, factors_at = (
            context.make_array(signature.args[i])(context, builder, args[i]).data for i in (1, 2)
        )
        rows_at = builder.bitcast(rows_at, result.type.as_pointer())
        for j in map(I32, range(count.literal_value)):
            row = builder.load(builder.gep(rows_at, [j]), align=1)
            factor = _spread(builder, builder.load(builder.gep(factors_at, [j])), sums.width)
            result = builder.add(
                result, _pair_products(builder, _halves(builder, row), _halves(builder, factor))
            )
        return result

    return sums(sums, rows, factors, count), generate


@intrinsic
def tagged(_: Any, v: Any) -> Any:
    """An int32 vector with the lowest bits of each lane replaced by the lane's number."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        cleared = builder.and_(args[0], _spread(builder, I32(-v.width), v.width))
        return builder.or_(cleared, ir.Constant(args[0].type, list(range(v.width))))

    return v(v), generate


@intrinsic
def least_from(_: Any, v: Any, floor: Any) -> Any:
    """The least int32 lane that is at least `floor`, or a number above 2**31 if there is none."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wrapped = builder.sub(args[0], _spread(builder, builder.trunc(args[1], I32), v.width))
        least = _fold(builder, wrapped, lambda a, b: builder.select(builder.icmp_unsigned("<", a, b), a, b))
        return builder.add(builder.zext(builder.extract_element(least, I32(0)), args[1].type), args[1])

    return types.int64(v, types.int64), generate
