"""The records that annotation tools export, one module for each tool."""

from collections.abc import Sequence

from rnnzoo.data.formats.annotations import (
    chat,
    dataturks,
    doccano,
    gliner,
    label_studio,
    label_studio_minimal,
    prodigy,
    spacy,
)
from rnnzoo.data.formats.annotations.tool import Record, Tool

# The most distinctive come first: a Prodigy task may carry another tool's fields as metadata.
_TOOLS = (label_studio, label_studio_minimal, prodigy, doccano, dataturks, gliner, spacy, chat)


def detect_tool(head: Sequence[Record]) -> Tool | None:
    """The annotation tool whose export these first records look like, or None."""
    return next((module.TOOL for module in _TOOLS if module.TOOL.recognises(head)), None)
