# French grapheme-to-phoneme conversion. docs/results.md has this recipe's score.
model: attention_seq2seq
data: sigmorphon2021_g2p
objective: exact_match  # The word error rate is 100 minus this score.
