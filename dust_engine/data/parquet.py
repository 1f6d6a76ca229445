"""Parquet files: their column names as a header, and their columns as cells."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dust_engine.data.header import Header
from dust_engine.data.text_file import MAX_BYTES
from dust_engine.errors import InputError

MOST_CELLS = 160_000_000  # as many as the largest text file holds
LONGEST_TEXT = 1000


def parquet_header(path: Path) -> Header:
    with _refusing(path), pq.ParquetFile(path) as file:
        return Header("", 0, 0, 0, "\t", [" ".join(name.split()) for name in file.schema_arrow.names])


def parquet_cells(path: Path, numeric: Mapping[int, bool]) -> list[pa.ChunkedArray]:
    """The columns at these places, as floats where they are numeric and wanted so, or else as text."""
    with _refusing(path):
        schema, about = pq.read_schema(path), pq.read_metadata(path)
        groups = map(about.row_group, range(about.num_row_groups))
        if about.num_rows * len(numeric) > MOST_CELLS or sum(g.total_byte_size for g in groups) > MAX_BYTES:
            raise InputError(
                f"{path.name} unpacks to more than the limit of {MOST_CELLS:,} cells or "
                f"{MAX_BYTES / 1e9:g} GB. Keep a shorter period or fewer columns."
            )
        names = [schema.names[place] for place in numeric]
        with pq.ParquetFile(path, read_dictionary=names) as file:
            table = file.read(names)
        return [_as_cells(table[name], wanted) for name, wanted in zip(names, numeric.values(), strict=True)]


def _as_cells(column: pa.ChunkedArray, numeric: bool) -> pa.ChunkedArray:
    kind = column.type
    if pa.types.is_duration(kind):
        column = pc.divide(column.cast(pa.duration("ns")).cast(pa.int64()).cast(pa.float64(), False), 1e9)
    if numeric and (pa.types.is_integer(kind) or pa.types.is_float64(column.type)):
        return column.cast(pa.float64(), safe=False)
    if numeric and pa.types.is_floating(kind):
        return column.cast(pa.string()).cast(pa.float64())  # so that a float32's 0.2 is 0.2
    coded = (column if pa.types.is_dictionary(kind) else column.dictionary_encode()).unify_dictionaries()
    chunks = []
    for chunk in coded.chunks:
        spellings = pc.utf8_slice_codeunits(chunk.dictionary.cast(pa.large_string()), 0, LONGEST_TEXT)
        chunks.append(pa.DictionaryArray.from_arrays(chunk.indices, spellings))
    return pa.chunked_array(chunks, pa.dictionary(coded.type.index_type, pa.large_string()))


@contextmanager
def _refusing(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, KeyError, UnicodeError) as error:
        raise InputError(
            f"{path.name} is damaged, or has a column of something other than numbers, text or times."
        ) from error
