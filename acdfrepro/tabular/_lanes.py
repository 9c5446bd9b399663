"""Vectors of floats for numba, so that a kernel written for one data set runs on many at once.

`Rows` wraps an array whose last axis is the lanes. Inside a kernel, `rows[i]` is one vector, held in
registers, and arithmetic on it compiles to the widest instructions that the processor has. numba's own
vectoriser spends longer setting up loops this short than running them.

numba's cache does not notice an edit here: delete `__pycache__` after one.
"""

import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import pack_array
from numba.extending import NativeValue, intrinsic, models, overload, register_model, typeof_impl, unbox
from numpy.typing import ArrayLike, DTypeLike, NDArray

_INT32 = ir.IntType(32)
_ALIGNMENT = 64  # bytes: a vector that straddles two cache lines loads at half the speed


class Rows:
    """Zeros of the given shape, as `array`. Kernels index all the axes but the last as one, unchecked."""

    def __init__(self, *shape: int, dtype: DTypeLike) -> None:
        size = math.prod(shape) * np.dtype(dtype).itemsize
        memory = np.zeros(size + _ALIGNMENT, np.uint8)
        start = -memory.ctypes.data % _ALIGNMENT
        self.array: NDArray = memory[start : start + size].view(dtype).reshape(shape)
        self.address = memory.ctypes.data + start

    def new(self, *shape: int, values: ArrayLike | None = None) -> "Rows":
        """Other rows with the same lanes and precision."""
        rows = Rows(*shape, self.array.shape[-1], dtype=self.array.dtype)
        if values is not None:
            rows.array[...] = values
        return rows


class _Wide(types.Type):
    def __init__(self, width: int, bits: int) -> None:
        self.width, self.bits = width, bits
        self.chunk = math.gcd(width, 512 // bits)  # one register's worth
        self.chunks = width // self.chunk
        super().__init__(f"{type(self).__name__}{width}x{bits}")


class _Vector(_Wide):
    pass


class _Rows(_Wide):
    pass


def _llvm(kind: _Wide) -> ir.ArrayType:
    return ir.ArrayType(ir.VectorType(ir.DoubleType() if kind.bits == 64 else ir.FloatType(), kind.chunk), kind.chunks)


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, _llvm(kind))


register_model(_Rows)(models.OpaqueModel)
typeof_impl.register(Rows)(lambda rows, _: _Rows(rows.array.shape[-1], 8 * rows.array.itemsize))


@unbox(_Rows)
def _unbox(kind: _Rows, rows: Any, c: Any) -> NativeValue:
    address = c.pyapi.object_getattr_string(rows, "address")
    pointer = c.pyapi.long_as_voidptr(address)
    c.pyapi.decref(address)
    return NativeValue(pointer)


def _addresses(builder: Any, kind: _Rows, rows: Any, index: Any) -> list[Any]:
    row = builder.gep(builder.bitcast(rows, _llvm(kind).as_pointer()), [index])
    return [builder.gep(row, [_INT32(0), _INT32(chunk)]) for chunk in range(kind.chunks)]


def _split(builder: Any, kind: _Wide, value: Any) -> list[Any]:
    """The chunks of a vector, or of a number put in every lane."""
    if isinstance(value.type, ir.ArrayType):
        return [builder.extract_value(value, chunk) for chunk in range(kind.chunks)]
    chunk = _llvm(kind).element
    one = builder.insert_element(chunk(None), builder.fptrunc(value, chunk.element), _INT32(0))
    return [builder.shuffle_vector(one, one, ir.VectorType(_INT32, kind.chunk)(None))] * kind.chunks


def _chunkwise(builder: Any, kind: _Wide, build: Callable[..., Any], values: Any) -> list[Any]:
    return [build(builder, *chunks) for chunks in zip(*(_split(builder, kind, v) for v in values), strict=True)]


@intrinsic
def _load(_: Any, rows: _Rows, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return pack_array(builder, [builder.load(at, align=4) for at in _addresses(builder, rows, *values)])

    return _Vector(rows.width, rows.bits)(rows, types.intp), emit


@intrinsic
def _store(_: Any, rows: _Rows, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        for chunk, at in zip(_split(builder, rows, values[2]), _addresses(builder, rows, *values[:2]), strict=True):
            builder.store(chunk, at, align=4)

    return types.void(rows, types.intp, vector), emit


@overload(operator.getitem, strict=False)
def _get(rows: Any, index: Any) -> Any:
    return (lambda rows, index: _load(rows, index)) if isinstance(rows, _Rows) else None


@overload(operator.setitem, strict=False)
def _set(rows: Any, index: Any, vector: Any) -> Any:
    return (lambda rows, index, vector: _store(rows, index, vector)) if isinstance(rows, _Rows) else None


def _lanewise(build: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel function of two vectors or floats, from the code that builds its instructions."""

    @intrinsic
    def function(_: Any, x: Any, y: Any) -> Any:
        kind = x if isinstance(x, _Vector) else y
        return kind(x, y), lambda _, builder, __, values: pack_array(builder, _chunkwise(builder, kind, build, values))

    return function


def _overload_operator(name: str, instruction: str) -> None:
    function = _lanewise(lambda builder, x, y: getattr(builder, instruction)(x, y, flags=["contract"]))

    def choose(x: Any, y: Any) -> Any:
        return (lambda x, y: function(x, y)) if isinstance(x, _Vector) or isinstance(y, _Vector) else None

    for prefix in ("", "i"):
        overload(getattr(operator, prefix + name), strict=False)(choose)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _overload_operator(_name, _instruction)


@intrinsic
def any_at_most(_: Any, x: _Vector, y: _Vector) -> Any:
    """Whether x <= y in some lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        tests = _chunkwise(builder, x, lambda builder, x, y: builder.fcmp_ordered("<=", x, y), values)
        bits = builder.bitcast(reduce(builder.or_, tests), ir.IntType(x.chunk))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(x, y), emit


@intrinsic
def if_positive(_: Any, test: _Vector, then: Any, otherwise: Any) -> Any:
    """Lane by lane, `then if test > 0 else otherwise`."""

    def build(builder: Any, test: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", test, test.type(None)), then, otherwise)

    signature = test(test, then, otherwise)
    return signature, lambda _, builder, __, values: pack_array(builder, _chunkwise(builder, test, build, values))


@intrinsic
def is_single(_: Any, vector: _Vector) -> Any:
    """Whether the lanes are in single precision; the compiler folds the answer away."""
    return types.boolean(vector), lambda *_: ir.IntType(1)(vector.bits == 32)


def _octaves(builder: Any, x: Any, y: Any) -> tuple[Any, Any, int]:
    """The bits of y, about log2(x / y) as a whole number in the exponent's place, and that place."""
    bits, place = (64, 52) if isinstance(x.type.element, ir.DoubleType) else (32, 23)
    whole = ir.VectorType(ir.IntType(bits), x.type.count)
    x, y = builder.bitcast(x, whole), builder.bitcast(y, whole)
    return y, builder.and_(builder.add(builder.sub(x, y), whole(1 << place - 1)), whole(-1 << place)), place


def _doublings(builder: Any, x: Any, y: Any) -> Any:
    _, power, place = _octaves(builder, x, y)
    small = builder.trunc(builder.ashr(power, power.type(place)), ir.VectorType(_INT32, x.type.count))
    return builder.sitofp(small, x.type)  # from 32 bits, as AVX2 cannot convert 64


minimum = _lanewise(lambda builder, x, y: builder.select(builder.fcmp_ordered("<", x, y), x, y))
doublings = _lanewise(_doublings)  # a whole number p near log2(x / y)
doubled = _lanewise(
    lambda builder, x, y: builder.bitcast(builder.add(*_octaves(builder, x, y)[:2]), x.type)
)  # y * 2**p
