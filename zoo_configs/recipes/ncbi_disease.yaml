# Diseases in medical abstracts. docs/results.md has this recipe's score.
model: stacked_bilstm_crf
data: ncbi_disease

# GloVe (Pennington, Socher and Manning 2014) is not downloaded for you. Put the file beside this
# one, or pass `--set vectors=FILE`.
vectors: glove.6B.50d.txt
