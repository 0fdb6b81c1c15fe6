"""The checksum that ends an exported ONNX file.

It is an ordinary entry of the model's metadata, so other runtimes ignore it. Protocol buffers
can be concatenated, so it is written and found by its bytes, without the `onnx` package.
"""

import zlib

FORMATS_WITHOUT_CHECKSUM = (1, 2)

# `ModelProto.metadata_props` (field 14, 24 bytes): a key of 12 bytes, and a value of 8 hex digits.
_ENTRY_START = b"\x72\x18" + b"\x0a\x0crnnzoo_crc32" + b"\x12\x08"
_ENTRY_SIZE = len(_ENTRY_START) + 8


def with_checksum(model: bytes) -> bytes:
    """Append the CRC-32 of a serialized model, as a zip archive has one for each member."""
    return model + _entry(model)


def has_checksum(file: bytes) -> bool:
    return file[-_ENTRY_SIZE:].startswith(_ENTRY_START)


def matches_checksum(file: bytes) -> bool:
    return file[-_ENTRY_SIZE:] == _entry(memoryview(file)[:-_ENTRY_SIZE])


def _entry(model: bytes | memoryview) -> bytes:
    return _ENTRY_START + b"%08x" % zlib.crc32(model)
