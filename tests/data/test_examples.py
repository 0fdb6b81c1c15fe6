import pytest

from rnnzoo.data.examples import Example, text_key


def key(text):
    return text_key(Example(text, None, ""))


@pytest.mark.parametrize(
    "texts",
    [
        ["Where is my card?", "where  is my card", "Where, is MY card!!", "whereis my card"],
        ["I don't top-up.", "i dont top up", ("I", "do", "n't", "top", "-", "up", ".")],
        ["Thanks!", "thanks", ("Thanks", ".")],
        ["It cost $1.50, in 2019-20.", "It cost $ 1.50 , in 2019 - 20 ."],
        ["我爱你，北京。", "我爱你北京", tuple("我爱你，北京。")],
        ["Straße zu", "STRASSE ZU"],
        [":)", " :) "],
    ],
)
def test_case_spacing_and_punctuation_are_ignored(texts):
    assert len(set(map(key, texts))) == 1


@pytest.mark.parametrize(
    "texts",
    [
        ["1.5", "15", "1 5", "1,5", "-15", ".15", "15%"],
        ["3+4", "3-4", "3*4", "34", "(3+4)"],
        ["pay 1.5 now", "pay 15 now", "pay 1 5 now", "pay -15 now", "pay .15 now", "pay $15 now"],
        ["what is 3+4", "what is 3-4", "what is 3 * 4"],
        ["we'll", "well", "w e l l", "w e ' l l"],
        ["a+b", "a-b", "a b", "ab"],
        ["so good 😀", "so good 😡", "so good"],
        ["वह मिला", "वह मेला"],
        [":)", ":(", "?", "!", ""],
    ],
)
def test_they_count_where_they_are_the_content(texts):
    assert len(set(map(key, texts))) == len(texts)
