"""SIMD registers as one value in a kernel, with `+`, `-`, `*` and `/`.

Left to itself, the compiler keeps a product's sums in memory, at 60% of the speed, and does not
vectorise a cell's gates at all. A number beside a vector is repeated in all its lanes. Numba
loses the type of a vector that `:=` assigns.
"""

import operator
from typing import Any

from llvmlite import ir
from llvmlite.binding import get_host_cpu_features
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_HAS_AVX_512 = get_host_cpu_features().get("avx512f")
LANES = 16 if _HAS_AVX_512 else 8
"""How many float32 numbers a vector holds."""
WIDE_BYTES = 256 if _HAS_AVX_512 else 64
"""The size of a product's vectors. Five of them fit the registers of AVX-512, AVX2 or NEON."""

Vector = Any

_INDEX = ir.IntType(32)


class _VectorType(types.Type):
    def __init__(self, dtype: Any, size: int = 4 * LANES) -> None:
        self.dtype, self.lanes = dtype, size * 8 // dtype.bitwidth
        super().__init__(f"vector of {self.lanes} {dtype}")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _VectorType) -> None:
        number = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(number, vector.lanes))


def _vector_among(*kinds: Any) -> _VectorType | None:
    return next((kind for kind in kinds if isinstance(kind, _VectorType)), None)


def _repeated(builder: Any, number: Any, lanes: int) -> Any:
    one = builder.insert_element(ir.VectorType(number.type, lanes)(None), number, _INDEX(0))
    return builder.shuffle_vector(one, one, ir.VectorType(_INDEX, lanes)(None))


def _as_vector(context: Any, builder: Any, value: Any, kind: Any, vector: _VectorType) -> Any:
    if kind == vector:
        return value
    return _repeated(builder, context.cast(builder, value, kind, vector.dtype), vector.lanes)


def _operands(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    pairs = zip(arguments, signature.args, strict=True)
    return [_as_vector(context, builder, *pair, signature.return_type) for pair in pairs]


def _define_operator(function: Any, instruction: str) -> None:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = _operands(context, builder, signature, arguments)
        return getattr(builder, instruction)(*operands, flags=["contract"])

    type_callable(function)(lambda _: lambda left, right: _vector_among(left, right))
    for kinds in ((_VectorType,) * 2, (_VectorType, types.Number), (types.Number, _VectorType)):
        lower_builtin(function, *kinds)(emit)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(getattr(operator, _name), _instruction)
    _define_operator(getattr(operator, f"i{_name}"), _instruction)


@intrinsic
def if_greater(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then if left > right else otherwise`, in each lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = _operands(context, builder, signature, arguments)
        return builder.select(builder.fcmp_ordered(">", *operands[:2]), *operands[2:])

    kinds = left, right, then, otherwise
    return _vector_among(*kinds)(*kinds), emit  # type: ignore[misc]


@intrinsic
def lane_sum(_: Any, vector: Any) -> Any:
    """The sum of a vector's numbers."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (value,), lanes = arguments, vector.lanes
        while lanes := lanes // 2:
            order = [(lane + lanes) % vector.lanes for lane in range(vector.lanes)]
            turned = builder.shuffle_vector(value, value, ir.VectorType(_INDEX, len(order))(order))
            value = builder.fadd(value, turned)
        return builder.extract_element(value, _INDEX(0))

    return vector.dtype(vector), emit


class _Place:
    """Where a vector stands in a matrix's row. At the row's end, only some lanes are inside it."""

    def __init__(
        self, context: Any, builder: Any, vector: _VectorType, matrix: Any, arguments: Any
    ) -> None:
        array, index = context.make_array(matrix)(context, builder, arguments[0]), arguments[1:3]
        self.type, self._builder = context.get_value_type(vector), builder
        first = cgutils.get_item_pointer(context, builder, matrix, array, index)
        self.address = builder.bitcast(first, self.type.as_pointer())
        self._room = builder.sub(builder.extract_value(array.shape, 1), index[1])
        self.is_whole = builder.icmp_signed(">=", self._room, self._room.type(vector.lanes))
        self._suffix = f"v{vector.lanes}f{matrix.dtype.bitwidth}.p0"

    def masked(self, access: str, result: Any, before: list[Any], after: list[Any]) -> Any:
        builder, count = self._builder, self.type.count
        room = _repeated(builder, builder.trunc(self._room, _INDEX), count)
        mask = builder.icmp_signed("<", ir.VectorType(_INDEX, count)(list(range(count))), room)
        arguments = [*before, self.address, _INDEX(4), mask, *after]
        signature = ir.FunctionType(result, [argument.type for argument in arguments])
        name = f"llvm.masked.{access}.{self._suffix}"
        return builder.call(
            cgutils.get_or_insert_function(builder.module, signature, name), arguments
        )


def _emit_load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    place = _Place(context, builder, signature.return_type, signature.args[0], arguments)
    found = cgutils.alloca_once(builder, place.type)
    with builder.if_else(place.is_whole, likely=True) as (whole, partial):
        with whole:
            builder.store(builder.load(place.address, align=4), found)
        with partial:
            builder.store(place.masked("load", place.type, [], [place.type(None)]), found)
    return builder.load(found)


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column:]` as far as a vector holds, with zeros past the row's end."""
    return _VectorType(matrix.dtype)(matrix, types.intp, types.intp), _emit_load


@intrinsic
def load_wide(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    return _VectorType(matrix.dtype, WIDE_BYTES)(matrix, types.intp, types.intp), _emit_load


@intrinsic
def load_row(_: Any, panel: Any, row: Any) -> Any:
    """`load_wide`, from a contiguous matrix that is exactly one vector wide."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows = context.make_array(panel)(context, builder, arguments[0]).data
        rows = builder.bitcast(rows, context.get_value_type(signature.return_type).as_pointer())
        return builder.load(builder.gep(rows, [arguments[1]]), align=4)

    return _VectorType(panel.dtype, WIDE_BYTES)(panel, types.intp), emit


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    """Undo `load`. Nothing is written past the row's end."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        kind = _vector_among(value) or _VectorType(matrix.dtype)
        place = _Place(context, builder, kind, matrix, arguments)
        vector = _as_vector(context, builder, arguments[3], value, kind)
        with builder.if_else(place.is_whole, likely=True) as (whole, partial):
            with whole:
                builder.store(vector, place.address, align=4)
            with partial:
                place.masked("store", ir.VoidType(), [vector], [])

    return types.void(matrix, types.intp, types.intp, value), emit
