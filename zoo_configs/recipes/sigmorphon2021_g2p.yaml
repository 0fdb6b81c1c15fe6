# French spelling to sounds. docs/results.md has this recipe's score.
model: attention_seq2seq
data: sigmorphon2021_g2p
objective: exact_match  # Word error is 100 less this.
