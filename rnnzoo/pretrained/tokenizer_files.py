"""A pretrained model's tokenizer, put together from its files as `transformers` does it."""

from typing import Any

from rnnzoo.errors import UserError, shown
from rnnzoo.pretrained.hub import ModelFiles

_BERT_SETTINGS = {
    "do_lower_case": "lowercase",
    "strip_accents": "strip_accents",
    "tokenize_chinese_chars": "handle_chinese_chars",
}
"""Each key of `tokenizer_config.json`, and the attribute of BERT's normaliser that it sets."""


def tokenizer_spec(files: ModelFiles, is_byte_level: bool) -> str:
    """The tokenizer as JSON. Settings in `tokenizer_config.json` beat those in `tokenizer.json`."""
    from tokenizers.normalizers import BertNormalizer

    tokenizer = _plain_tokenizer(files, is_byte_level)
    settings = files.json("tokenizer_config.json") or {}
    if isinstance(normaliser := tokenizer.normalizer, BertNormalizer):
        for key in _BERT_SETTINGS.keys() & settings.keys():
            setattr(normaliser, _BERT_SETTINGS[key], settings[key])
        tokenizer.normalizer = normaliser
    _add_tokens(tokenizer, files, settings)
    return tokenizer.to_str()


def _plain_tokenizer(files: ModelFiles, is_byte_level: bool) -> Any:
    from tokenizers import BertWordPieceTokenizer, ByteLevelBPETokenizer, Tokenizer, processors

    if path := files.find("tokenizer.json"):
        try:
            return Tokenizer.from_file(str(path))
        except Exception:  # `tokenizers` raises no narrower type.
            raise UserError(
                f"{files.source}: its tokenizer is damaged, or needs a newer `tokenizers`."
            ) from None
    if not is_byte_level and (words := files.find("vocab.txt")):
        return BertWordPieceTokenizer(str(words))
    if (words := files.find("vocab.json")) and (merges := files.find("merges.txt")):
        tokenizer = ByteLevelBPETokenizer(str(words), str(merges))
        last, first = ((piece, tokenizer.token_to_id(piece)) for piece in ("</s>", "<s>"))
        tokenizer.post_processor = processors.RobertaProcessing(last, first)
        return tokenizer
    raise UserError(f"{files.source}: found no tokenizer.json. Save its fast tokenizer beside it.")


def _add_tokens(tokenizer: Any, files: ModelFiles, settings: dict[str, Any]) -> None:
    """Add the words that fine-tuning gave the vocabulary, each under its own id."""
    from tokenizers import AddedToken

    if "added_tokens_decoder" in settings:
        added = {int(number): token for number, token in settings["added_tokens_decoder"].items()}
    else:
        words = files.json("added_tokens.json") or {}
        added = {number: {"content": word} for word, number in words.items()}
    for number, token in sorted(added.items()):
        if tokenizer.token_to_id(word := token["content"]) is not None:
            continue
        options = ("single_word", "lstrip", "rstrip", "normalized", "special")
        tokenizer.add_tokens([AddedToken(word, **{k: token[k] for k in options if k in token})])
        if tokenizer.token_to_id(word) != number:
            raise UserError(
                f"{files.source}: the added token {shown(word)} has the id {number}, which does "
                "not follow its vocabulary. Get the model again."
            )
