# English parts of speech. docs/results.md has this recipe's score.
model: stacked_bilstm_crf
data: ud_en_ewt
epochs: 10  # The dev score stops improving after that.

# GloVe (Pennington, Socher and Manning 2014) is not downloaded for you. Put the file beside this
# one, or pass `--set vectors=FILE`.
vectors: glove.6B.50d.txt
