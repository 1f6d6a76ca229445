"""A numba type for several numbers in one vector register.

Arithmetic, comparisons and bit operators act on every lane, and a plain number is spread over all of
them, so a rule written with lanes reads like scalar code. The width is the length of a tuple that the
caller passes; one lane compiles to scalar code with the same results. LLVM maps the operations to
whatever the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, models, register_model, type_callable

_ELEMENTS = {types.float32: ir.FloatType(), types.int32: ir.IntType(32), types.boolean: ir.IntType(1)}
_INT = ir.IntType(32)


class Lanes(types.Type):
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        self.vector = ir.VectorType(_ELEMENTS[dtype], width)
        super().__init__(f"Lanes({dtype}, {width})")

    def __reduce__(self) -> tuple[type, tuple[Any, int]]:
        return Lanes, (self.dtype, self.width)


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, lanes.vector)


def _spread(context: Any, builder: Any, value: Any, kind: Any, lanes: Lanes) -> Any:
    if isinstance(kind, Lanes):
        return value
    element = context.cast(builder, value, kind, lanes.dtype)
    first = builder.insert_element(lanes.vector(ir.Undefined), element, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, lanes.width)(None))


def _define(function: Any, arity: int, emit: Callable[..., Any], result: Any = None) -> None:
    """Teach numba `function` on lanes. `emit(builder, lanes, *values)` writes its instructions."""

    def lanes_among(kinds: Any) -> Any:
        found = [kind for kind in kinds if isinstance(kind, Lanes)]
        return found[-1] if found and len(kinds) == arity else None

    def infer(*kinds: Any) -> Any:
        lanes = lanes_among(kinds)
        return lanes and (result(lanes) if result else lanes)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = lanes_among(signature.args)
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, lanes, *(_spread(context, builder, *pair, lanes) for pair in pairs))

    typers: dict[int, Any] = {
        1: lambda a: infer(a),
        2: lambda a, b: infer(a, b),
        3: lambda a, b, c: infer(a, b, c),
    }
    type_callable(function)(lambda _: typers[arity])
    for signature in _mixes(arity):
        lower_builtin(function, *signature)(lower)


def _mixes(arity: int) -> list[tuple[Any, ...]]:
    """Every way to pass lanes and plain numbers with at least one of them lanes."""
    kinds = [[(types.Number, Lanes)[mix >> at & 1] for at in range(arity)] for mix in range(1, 2**arity)]
    return [tuple(mix) for mix in kinds]


def _operation(arity: int, result: Any = None) -> Callable[[Callable[..., Any]], Any]:
    def define(emit: Callable[..., Any]) -> Any:
        _define(emit, arity, emit, result)
        return emit

    return define


def _llvm(builder: Any, name: str, lanes: Lanes, *values: Any) -> Any:
    signature = ir.FunctionType(lanes.vector, [lanes.vector] * len(values))
    declared = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{lanes.width}f32")
    return builder.call(declared, values)


def _arithmetic(on_floats: str, on_integers: str) -> Callable[..., Any]:
    def emit(builder: Any, lanes: Lanes, left: Any, right: Any) -> Any:
        return getattr(builder, on_floats if lanes.dtype == types.float32 else on_integers)(left, right)

    return emit


def _comparison(symbol: str) -> Callable[..., Any]:
    def emit(builder: Any, lanes: Lanes, left: Any, right: Any) -> Any:
        compare = builder.fcmp_ordered if lanes.dtype == types.float32 else builder.icmp_signed
        return compare(symbol, left, right)

    return emit


def _of(dtype: Any) -> Callable[[Lanes], Lanes]:
    return lambda lanes: Lanes(dtype, lanes.width)


for _function, _instructions in {
    operator.add: ("fadd", "add"),
    operator.sub: ("fsub", "sub"),
    operator.mul: ("fmul", "mul"),
    operator.truediv: ("fdiv", "sdiv"),
    operator.and_: ("", "and_"),
    operator.or_: ("", "or_"),
    operator.xor: ("", "xor"),
    operator.lshift: ("", "shl"),
    operator.rshift: ("", "lshr"),  # shifts zeros in, as for an unsigned number
}.items():
    _define(_function, 2, _arithmetic(*_instructions))
for _function, _symbol in {
    operator.lt: "<",
    operator.le: "<=",
    operator.gt: ">",
    operator.ge: ">=",
    operator.eq: "==",
}.items():
    _define(_function, 2, _comparison(_symbol), _of(types.boolean))
_define(operator.invert, 1, lambda builder, _, value: builder.not_(value))


@_operation(3)
def multiply_add(builder: Any, lanes: Lanes, left: Any, right: Any, addend: Any) -> Any:
    return _llvm(builder, "fmuladd", lanes, left, right, addend)


@_operation(2)
def smaller(builder: Any, _: Lanes, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), left, right)


@_operation(2)
def larger(builder: Any, _: Lanes, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


@_operation(3)
def where(builder: Any, _: Lanes, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """One of `chosen` and `otherwise` must be lanes."""
    return builder.select(mask, chosen, otherwise)


@_operation(1)
def sqrt(builder: Any, lanes: Lanes, value: Any) -> Any:
    return _llvm(builder, "sqrt", lanes, value)


@_operation(1)
def ceil(builder: Any, lanes: Lanes, value: Any) -> Any:
    return _llvm(builder, "ceil", lanes, value)


@_operation(1, _of(types.int32))
def truncate(builder: Any, lanes: Lanes, value: Any) -> Any:
    return builder.fptosi(value, Lanes(types.int32, lanes.width).vector)


@_operation(1, _of(types.float32))
def to_float(builder: Any, lanes: Lanes, value: Any) -> Any:
    return builder.sitofp(value, Lanes(types.float32, lanes.width).vector)


@_operation(1, _of(types.int32))
def float_bits(builder: Any, lanes: Lanes, value: Any) -> Any:
    return builder.bitcast(value, Lanes(types.int32, lanes.width).vector)


@_operation(1, lambda _: types.boolean)
def any_lane(builder: Any, lanes: Lanes, mask: Any) -> Any:
    packed = ir.IntType(lanes.width)
    return builder.icmp_unsigned("!=", builder.bitcast(mask, packed), packed(0))


@_operation(1, lambda _: types.int64)
def count_lanes(builder: Any, lanes: Lanes, mask: Any) -> Any:
    return builder.ctpop(builder.zext(builder.bitcast(mask, ir.IntType(lanes.width)), ir.IntType(64)))


@_operation(1, lambda lanes: lanes.dtype)
def smallest(builder: Any, lanes: Lanes, value: Any) -> Any:
    for shift in range(lanes.width.bit_length() - 1):
        partners = ir.VectorType(_INT, lanes.width)([lane ^ 1 << shift for lane in range(lanes.width)])
        value = smaller(builder, lanes, value, builder.shuffle_vector(value, value, partners))
    return builder.extract_element(value, _INT(0))


@_operation(1, _of(types.int32))
def lane_numbers(_: Any, lanes: Lanes, like: Any) -> Any:
    return Lanes(types.int32, lanes.width).vector(list(range(lanes.width)))


def fill(width: Any, value: Any) -> Any:
    """`value`, a float32 or an int32, in every lane."""


def load(width: Any, array: Any, start: Any) -> Any:
    """Lanes from a contiguous array, counting from its first element. Bounds are not checked."""


def store(array: Any, start: Any, value: Any) -> None:
    """The reverse of `load`."""


def prefetch(array: Any, start: Any) -> None:
    """Ask for an element's cache line ahead of its use. Any index is harmless."""


type_callable(prefetch)(lambda _: lambda array, start: types.none)
type_callable(fill)(lambda _: lambda width, value: Lanes(value, len(width)))
type_callable(load)(lambda _: lambda width, array, start: Lanes(array.dtype, len(width)))
type_callable(store)(lambda _: lambda array, start, value: types.none)


def _address(context: Any, builder: Any, kind: Any, array: Any, start: Any, lanes: Lanes) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [start], inbounds=True), lanes.vector.as_pointer())


@lower_builtin(fill, types.UniTuple, types.Number)
def _fill(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _spread(context, builder, values[1], signature.args[1], signature.return_type)


@lower_builtin(load, types.UniTuple, types.Array, types.Integer)
def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    address = _address(context, builder, signature.args[1], values[1], values[2], signature.return_type)
    return builder.load(address, align=4)


@lower_builtin(prefetch, types.Array, types.Integer)
def _prefetch(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    address = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
    declared = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(declared, [address, _INT(0), _INT(3), _INT(1)])  # to read, to keep, as data
    return context.get_dummy_value()


@lower_builtin(store, types.Array, types.Integer, Lanes)
def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    address = _address(context, builder, signature.args[0], values[0], values[1], signature.args[2])
    builder.store(values[2], address, align=4)
    return context.get_dummy_value()
