"""The Arrow arrays and types inside pandas' columns."""

from typing import Any

from farpickle._trust.entries import AS_USUAL, called, require, table


def _array(gate: Any, data: Any) -> Any:
    """Arrow believes the lengths and offsets that it is given."""
    import pyarrow

    pending = [data]
    while pending:
        kind, length, _, offset, buffers, children, dictionary = pending.pop()
        require(isinstance(kind, pyarrow.DataType) and length >= 0 and offset >= 0, "has no type or length")
        require(
            len(buffers) == kind.num_buffers or kind.has_variadic_buffers, "has other buffers than its type"
        )
        require(len(children) == kind.num_fields, "has other children than its type")
        require((dictionary is not None) == pyarrow.types.is_dictionary(kind), "lacks its dictionary")
        require(all(each is None or type(each) is pyarrow.Buffer for each in buffers), "has no buffers")
        inner = [kind.field(number).type for number in range(kind.num_fields)]
        more = [*children, *[dictionary] * (dictionary is not None)]
        inner += [kind.value_type] if dictionary is not None else []
        require(
            all(part[0] == each for part, each in zip(more, inner, strict=True)), "has parts of other types"
        )
        gate.charge(64 + length // 8)
        pending += more
    array = pyarrow.lib._restore_array(data)
    try:
        array.validate(full=True)
    except pyarrow.ArrowException:
        require(False, "has lengths or offsets outside its buffers")
    return array


def _chunked(gate: Any, chunks: Any, kind: Any = None) -> Any:
    import pyarrow

    require(type(chunks) is list and all(isinstance(each, pyarrow.Array) for each in chunks), "has no arrays")
    return AS_USUAL


def _type(gate: Any, *arguments: Any) -> Any:
    require(not any(isinstance(each, range) or gate.name_of(each) for each in arguments), "is no type")
    return AS_USUAL


NAMES = table(
    {
        "pyarrow.lib": {
            "_restore_array": called("", _array),
            "chunked_array": called("", _chunked),
            "py_buffer": called("b"),
            "binary decimal128 decimal256 dictionary duration field large_list list_ map_": called("", _type),
            "struct time32 time64 timestamp type_for_alias": called("", _type),
        }
    }
)
