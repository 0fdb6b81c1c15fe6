# Slots in requests to a voice assistant. docs/results.md has this recipe's score.
model: stacked_bilstm_crf
data: snips
word_dropout: 0.2  # Many slot values are names that training never saw.

# GloVe (Pennington, Socher and Manning 2014) is not downloaded for you. Put the file beside this
# one, or pass `--set vectors=FILE`.
vectors: glove.6B.50d.txt
