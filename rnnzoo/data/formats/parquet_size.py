"""Checking a Parquet file's unpacked size before reading it, against decompression bombs."""

import io
from collections.abc import Iterator
from typing import IO, Any

import pyarrow
import pyarrow.compute
import pyarrow.parquet

from rnnzoo.data import limits

_BYTES_PER_VALUE = 8
_SMALL_BATCH = 32


def check_size(stream: IO[bytes], name: str) -> None:
    """The metadata counts a repeated string only once, so string columns are also measured."""
    size = limits.UnpackedSize(name, stream.seek(0, io.SEEK_END), limits.MAX_PARQUET_EXPANSION)
    metadata = pyarrow.parquet.read_metadata(stream)
    limits.check_rows(metadata.num_rows, name)
    for group in range(metadata.num_row_groups):
        for index in range(metadata.num_columns):
            chunk = metadata.row_group(group).column(index)
            width = max(metadata.schema.column(index).length, _BYTES_PER_VALUE)
            size.add(max(chunk.total_uncompressed_size, chunk.num_values * width))
            if chunk.physical_type == "BYTE_ARRAY":
                for array in _arrays(stream, metadata, group, chunk):
                    size.add(_unpacked_bytes(array))


def _arrays(stream: IO[bytes], metadata: Any, group: int, chunk: Any) -> Iterator[Any]:
    """A column's values, if it has dictionary or delta encoding, which share bytes between them."""
    columns = [chunk.path_in_schema]
    if "DELTA_BYTE_ARRAY" in chunk.encodings:
        file = pyarrow.parquet.ParquetFile(stream, metadata=metadata)
        for batch in file.iter_batches(_SMALL_BATCH, [group], columns):
            yield from batch.columns
    elif chunk.has_dictionary_page:
        file = pyarrow.parquet.ParquetFile(stream, metadata=metadata, read_dictionary=columns)
        for column in file.read_row_group(group, columns).columns:
            yield from column.chunks


def _unpacked_bytes(array: Any) -> int:
    if isinstance(array, pyarrow.DictionaryArray):
        lengths = pyarrow.compute.binary_length(array.dictionary).take(array.indices)
        return pyarrow.compute.sum(lengths).as_py() or 0
    if isinstance(array, pyarrow.StructArray):
        return sum(map(_unpacked_bytes, array.flatten()))
    return _unpacked_bytes(array.values) if pyarrow.types.is_nested(array.type) else array.nbytes
