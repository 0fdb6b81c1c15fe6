# Chinese entities. docs/results.md has this recipe's score.
model: stacked_bilstm_crf
data: uner_zh_gsdsimp
word_dropout: 0.25  # Most words are rare.

# A Chinese character says more than a letter does, and words are short.
char_dim: 100
char_filters: 200
char_width: 3
