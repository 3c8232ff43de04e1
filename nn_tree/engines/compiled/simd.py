"""A Numba type for a SIMD register, and the intrinsics that kernels are written in.

LLVM's auto-vectorizer skips loops that have many operands or that call libm, so kernels are vectorized explicitly.
"""

import math
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core.cgutils import alloca_once, get_or_insert_function
from numba.extending import intrinsic, models, register_jitable, register_model

LANES = 16 if binding.get_host_cpu_features().get("avx512f") else 8
SUBNORMALS_AS_ZERO = 0x9FC0  # the default MXCSR value, with flush-to-zero and denormals-are-zero set
MEMORY, ADDRESSES = types.CPointer(types.float32), types.CPointer(types.int64)
KERNEL = types.void(MEMORY, ADDRESSES, types.int64, types.int64)  # memory, operands, width, gradient offset

Vector = Any
_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)
_FUSED = ("contract",)  # allows fused multiply-add, but no reassociation


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(f"float32x{LANES}")


_VECTOR = _VectorType()
register_model(_VectorType)(lambda manager, ir_type: models.PrimitiveModel(manager, ir_type, _FLOATS))


def _define_intrinsic(result: Any, *arguments: Any) -> Callable[[Callable[..., Any]], Any]:
    """Return a decorator that makes `emit_code(builder, *values)` an intrinsic of type `result(*arguments)`."""

    def create_intrinsic(emit_code: Callable[..., Any]) -> Any:
        def get_typing() -> tuple[Any, Any]:
            return result(*arguments), lambda context, builder, signature, values: emit_code(builder, *values)

        # Numba infers the argument count from the signature of the typing function.
        by_count = (
            lambda context, a: get_typing(),
            lambda context, a, b: get_typing(),
            lambda context, a, b, c: get_typing(),
            lambda context, a, b, c, d: get_typing(),
            lambda context, a, b, c, d, e: get_typing(),
        )
        return intrinsic(by_count[len(arguments) - 1])

    return create_intrinsic


_unary, _binary = _define_intrinsic(_VECTOR, _VECTOR), _define_intrinsic(_VECTOR, _VECTOR, _VECTOR)


def _call_llvm_intrinsic(builder: Any, name: str, result: Any, *values: Any, **options: Any) -> Any:
    ir_type = ir.FunctionType(result, [value.type for value in values])
    return builder.call(get_or_insert_function(builder.module, ir_type, f"llvm.{name}.v{LANES}f32"), values, **options)


def _emit_broadcast(builder: Any, scalar: Any) -> Any:
    empty = ir.VectorType(scalar.type, LANES)(ir.Undefined)
    return builder.shuffle_vector(builder.insert_element(empty, scalar, ir.IntType(32)(0)), empty, _INTEGERS(None))


def _emit_vector_pointer(builder: Any, memory: Any, address: Any) -> Any:
    return builder.bitcast(builder.gep(memory, [address]), _FLOATS.as_pointer())


add = _binary(lambda builder, a, b: builder.fadd(a, b, flags=_FUSED))
subtract = _binary(lambda builder, a, b: builder.fsub(a, b, flags=_FUSED))
multiply = _binary(lambda builder, a, b: builder.fmul(a, b, flags=_FUSED))
divide = _binary(lambda builder, a, b: builder.fdiv(a, b))
clamp_min = _binary(lambda builder, x, low: builder.select(builder.fcmp_ordered(">", low, x), low, x))  # keeps NaN
clamp_max = _binary(lambda builder, x, high: builder.select(builder.fcmp_ordered("<", high, x), high, x))
sqrt = _unary(lambda builder, x: _call_llvm_intrinsic(builder, "sqrt", _FLOATS, x))
log = _unary(lambda builder, x: _call_llvm_intrinsic(builder, "log", _FLOATS, x))
step = _unary(lambda builder, x: builder.uitofp(builder.fcmp_ordered(">", x, _FLOATS(None)), _FLOATS))
broadcast_scalar = _define_intrinsic(_VECTOR, types.float32)(_emit_broadcast)


@_define_intrinsic(_VECTOR, MEMORY, types.int64)
def load(builder: Any, memory: Any, address: Any) -> Any:
    return builder.load(_emit_vector_pointer(builder, memory, address), align=4)


@_define_intrinsic(types.void, MEMORY, types.int64, _VECTOR)
def store(builder: Any, memory: Any, address: Any, x: Any) -> None:
    builder.store(x, _emit_vector_pointer(builder, memory, address), align=4)


@_define_intrinsic(types.float32, _VECTOR)
def sum_lanes(builder: Any, x: Any) -> Any:
    return _call_llvm_intrinsic(
        builder, "vector.reduce.fadd", ir.FloatType(), ir.FloatType()(-0.0), x, fastmath=("reassoc",)
    )


@_define_intrinsic(_VECTOR, _VECTOR, types.int32)
def mask_padding(builder: Any, x: Any, count: Any) -> Any:
    """Return `x` with the lanes from index `count` on, which are padding, set to zero."""
    return builder.select(
        builder.icmp_signed("<", _INTEGERS(list(range(LANES))), _emit_broadcast(builder, count)), x, _FLOATS(None)
    )


@_define_intrinsic(types.int32, types.int32)
def set_float_mode(builder: Any, mode: Any) -> Any:
    """Set the x86 MXCSR register to `mode`, and return its previous value. A no-op on other architectures.

    x86 is slow on subnormal numbers, and the optimizer's moments decay into that range.
    """
    if not binding.get_process_triple().startswith("x86"):
        return mode
    word = alloca_once(builder, mode.type)
    ir_type = ir.FunctionType(ir.VoidType(), [word.type])
    builder.call(get_or_insert_function(builder.module, ir_type, "llvm.x86.sse.stmxcsr"), [word])
    previous_mode = builder.load(word)
    builder.store(mode, word)
    builder.call(get_or_insert_function(builder.module, ir_type, "llvm.x86.sse.ldmxcsr"), [word])
    return previous_mode


@_unary
def _shift_into_exponent(builder: Any, x: Any) -> Any:
    return builder.bitcast(builder.shl(builder.bitcast(x, _INTEGERS), _INTEGERS([23] * LANES)), _FLOATS)


@_define_intrinsic(types.void, types.int64, *KERNEL.args)
def call_kernel(builder: Any, address: Any, *values: Any) -> None:
    ir_type = ir.FunctionType(ir.VoidType(), [value.type for value in values])
    builder.call(builder.inttoptr(address, ir_type.as_pointer()), values)


def _get_pointer_typing(context: Any, array: Any) -> Any:
    """Return a pointer to the first element of `array`. Unlike an array, it is passed without reference counting."""

    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.make_array(array)(context, builder, values[0]).data

    return types.CPointer(array.dtype)(array), emit_code


get_data_pointer: Any = intrinsic(_get_pointer_typing)
inlined = register_jitable(forceinline=True, error_model="numpy")
_ROUNDING_BIAS = 1.5 * 2**23 + 127  # adding this rounds to an integer n, and leaves n + 127 in the lowest bits
_LN2_HIGH = 0.693359375  # has few significant bits, so that its integer multiples are exact
_LN2_LOW = math.log(2) - _LN2_HIGH


@inlined
def multiply_add(a: Vector, b: Vector, c: Vector) -> Vector:
    return add(multiply(a, b), c)


@inlined
def _decompose_exp(x: Vector) -> tuple[Vector, Vector]:
    """Return 2**n and p such that exp(x) = 2**n * (1 + p) to float32 precision."""
    x = clamp_max(clamp_min(x, broadcast_scalar(-87.0)), broadcast_scalar(87.0))
    rounded = multiply_add(x, broadcast_scalar(1 / math.log(2)), broadcast_scalar(_ROUNDING_BIAS))
    n = subtract(rounded, broadcast_scalar(_ROUNDING_BIAS))
    r = multiply_add(n, broadcast_scalar(-_LN2_LOW), multiply_add(n, broadcast_scalar(-_LN2_HIGH), x))  # |r| <= ln(2)/2
    square = multiply(r, r)
    low, middle = (
        multiply_add(r, broadcast_scalar(1 / 6), broadcast_scalar(1 / 2)),
        multiply_add(r, broadcast_scalar(1 / 120), broadcast_scalar(1 / 24)),
    )
    high = multiply_add(r, broadcast_scalar(1 / 5040), broadcast_scalar(1 / 720))
    series = multiply_add(multiply_add(high, square, middle), square, low)  # the Taylor series from its third term
    return _shift_into_exponent(rounded), multiply_add(series, square, r)


@inlined
def exp(x: Vector) -> Vector:
    scale, p = _decompose_exp(x)
    return multiply_add(scale, p, scale)


@inlined
def sigmoid(x: Vector) -> Vector:
    return divide(broadcast_scalar(1.0), add(broadcast_scalar(1.0), exp(subtract(broadcast_scalar(0.0), x))))


@inlined
def tanh(x: Vector) -> Vector:
    scale, p = _decompose_exp(add(x, x))
    expm1 = multiply_add(scale, p, subtract(scale, broadcast_scalar(1.0)))  # exp(2x) - 1, precise near 0 too
    return divide(expm1, add(expm1, broadcast_scalar(2.0)))


@inlined
def relu(x: Vector) -> Vector:
    return clamp_min(x, broadcast_scalar(0.0))


@inlined
def accumulate(memory: Any, address: int, x: Vector) -> None:
    store(memory, address, add(load(memory, address), x))
