"""A pretrained model's subword tokenizer, and the alignment of its pieces with our tokens."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from rnnzoo.errors import UserError
from rnnzoo.text.normalising import without_surrogates
from rnnzoo.text.spacing import spaced_text


class Piece(NamedTuple):
    """A subword's id, and the indices of the first and the last token that it overlaps."""

    id: int
    first: int
    last: int


class Subwords:
    """A pretrained model's tokenizer.

    Attributes:
        spec: The tokenizer as its library saves it, which is plain JSON.
    """

    def __init__(self, spec: str) -> None:
        self.spec = spec

    def __reduce__(self) -> tuple[Any, ...]:
        return Subwords, (self.spec,)

    @cached_property
    def _tokenizer(self) -> Any:
        from tokenizers import Tokenizer  # Most models do without it.

        try:
            tokenizer = Tokenizer.from_str(self.spec)
        except Exception:  # `tokenizers` raises no narrower type.
            raise UserError(
                "Its subword tokenizer is damaged, or needs a newer `tokenizers`."
            ) from None
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # `[SEP]` in a user's text is plain text.
        return tokenizer

    @property
    def size(self) -> int:
        return self._tokenizer.get_vocab_size()

    @cached_property
    def special_ids(self) -> list[int]:
        """The ids of the special tokens before and after a text, such as `[CLS]` and `[SEP]`."""
        return self._tokenizer.encode("").ids

    def ids(self, words: Iterable[str]) -> list[list[int]]:
        """Each word's subword ids, as if it followed a space. A word that is dropped has none."""
        return [self._encoded(f" {word}").ids for word in words]

    def pieces(self, tokens: Sequence[str], gaps: Sequence[str], before: str = "") -> list[Piece]:
        """The pieces of the text that these tokens make, with a space for each gap.

        Args:
            tokens: Our tokens, whose boundaries need not match the subwords'.
            gaps: The white space before each token.
            before: What precedes the text: a space, or nothing.
        """
        text, ends = spaced_text(tokens, gaps)
        encoding, pieces = self._encoded(before + text), []
        for number, (start, end) in zip(encoding.ids, encoding.offsets, strict=True):
            start, end = max(start - len(before), 0), end - len(before)
            start += text[start : start + 1] == " "  # A space belongs to the token after it.
            first = min(bisect_right(ends, start), len(ends) - 1)
            pieces.append(Piece(number, first, max(bisect_left(ends, end), first)))
        return pieces

    def _encoded(self, text: str) -> Any:
        # The library's batch methods start threads, which do not survive a fork.
        return self._tokenizer.encode(without_surrogates(text), add_special_tokens=False)
