"""Words as the pieces of a `tokenizers` tokenizer."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from rnnzoo.errors import UserError


class Subwords:
    """Splits each word on its own, as it would be split after a space.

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
        except Exception:  # It raises no narrower error.
            raise UserError(
                "Its subword tokenizer is damaged, or needs a newer `tokenizers`."
            ) from None
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # A user's `[SEP]` is text.
        return tokenizer

    @property
    def size(self) -> int:
        return self._tokenizer.get_vocab_size()

    @cached_property
    def frame(self) -> list[int]:
        """The pieces that a transformer expects before and after a text, such as `[CLS]`."""
        return self._tokenizer.encode("").ids

    def ids(self, words: Iterable[str]) -> list[list[int]]:
        """Each word's pieces. A word that the tokenizer would drop, such as a space, has none."""
        # Its batch methods start threads, which do not survive a fork.
        encode = self._tokenizer.encode
        whole = (
            word if word.isascii() else word.encode(errors="replace").decode() for word in words
        )
        return [encode(f" {word}", add_special_tokens=False).ids for word in whole]
