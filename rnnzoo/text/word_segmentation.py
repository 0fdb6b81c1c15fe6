"""Word segmentation for scripts without spaces, such as Chinese, learned from tokenized text.

Each gap next to such a character is classified on its own, by a linear model of the
characters around it (pointwise segmentation). It uses no word list, so it also finds names that
it never saw. An L1 penalty keeps the table of weights small.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise

from rnnzoo.text.word_rules import UNSPACED

_MAX_GAPS = 200_000
_BIAS = "bias"


def merge_words(pieces: Sequence[str], weights: Mapping[str, float]) -> list[str]:
    """Join adjacent pieces wherever the linear model predicts no word boundary."""
    scores = {at: sum(weights.get(name, 0.0) for name in names) for at, names in _features(pieces)}
    starts = [index for index in range(len(pieces) + 1) if scores.get(index, 0.0) >= 0]
    return ["".join(pieces[start:end]) for start, end in pairwise(starts)]


def learn_boundaries(
    sentences: Sequence[Sequence[str]], cut: Callable[[str], Sequence[str]]
) -> dict[str, float]:
    """Fit the weights for `merge_words`. They are empty when no pieces need joining.

    Args:
        sentences: The gold tokenization.
        cut: Splits a token into the pieces that `merge_words` will get.
    """
    rows: list[list[str]] = []
    is_boundary: list[bool] = []
    doc_freq: Counter[str] = Counter()
    for sentence in dict.fromkeys(map(tuple, sentences)):
        if len(rows) >= _MAX_GAPS:
            break
        if not UNSPACED.search("".join(sentence)):
            continue
        pieces: list[str] = []
        starts = set()
        for token in sentence:
            starts.add(len(pieces))
            pieces += cut(token)
        gaps = dict(_features(pieces))
        rows += gaps.values()
        is_boundary += (index in starts for index in gaps)
        doc_freq.update(set().union(*gaps.values()))
    if all(is_boundary):
        return {}
    # Features that occur in only one sentence are dropped, since they could expose its text.
    shared = [[each for each in row if doc_freq[each] > 1 or each == _BIAS] for row in rows]
    return _fit(shared, is_boundary) if any(is_boundary) else {_BIAS: -1.0}


def _fit(rows: list[list[str]], is_boundary: list[bool]) -> dict[str, float]:
    # scikit-learn takes a second to import, and most data never gets here.
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.svm import LinearSVC

    vectorizer = CountVectorizer(analyzer=list)
    model = LinearSVC(
        penalty="l1", dual=False, C=0.5, tol=0.01, fit_intercept=False, random_state=0
    )
    model.fit(vectorizer.fit_transform(rows), is_boundary)
    weights = zip(vectorizer.get_feature_names_out(), model.coef_[0].round(2), strict=True)
    return {str(feature): float(weight) for feature, weight in weights if weight}


def _features(pieces: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
    """For each gap next to an unspaced script: the index of the next piece, and its features."""
    kinds = ["^", *map(_character_class, pieces), "$"]
    padded = zip(["^", *pieces, "$"], kinds, strict=True)
    symbols = [kind if kind in "0A" else piece for piece, kind in padded]
    for index in range(1, len(pieces)):
        if kinds[index] in "HKU" or kinds[index + 1] in "HKU":
            window = slice(index - 1, index + 3)  # Two pieces on each side of the gap.
            (a, b, c, d), classes = symbols[window], "".join(kinds[window])
            singles = [f"a{a}", f"b{b}", f"c{c}", f"d{d}"]
            pairs = [f"l{a}{b}", f"m{b}{c}", f"r{c}{d}"]
            shapes = [f"k{classes[1:3]}", f"s{classes}"]
            yield index, [_BIAS, *singles, *pairs, *shapes, f"={a == c}{b == c}{b == d}"]


def _character_class(piece: str) -> str:
    """H is Hiragana, K Katakana, U other unspaced script, 0 a number, A a word, . punctuation."""
    first = piece[0]
    if UNSPACED.match(first):
        return "H" if "\u3040" <= first < "\u30a0" else "K" if "\u30a0" <= first < "\u3100" else "U"
    return "0" if first.isdigit() else "A" if first.isalpha() else "."
