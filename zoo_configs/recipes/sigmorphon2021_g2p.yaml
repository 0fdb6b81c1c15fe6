# French spelling to sounds. docs/results.md has this recipe's score.
model: attention_seq2seq
data: sigmorphon2021_g2p
epochs: 30
embedding_dim: 64  # There are only about 40 letters and 40 sounds.
objective: exact_match  # Word error is 100 less this.
