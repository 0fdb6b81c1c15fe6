# Encoder-decoder with attention. `rnnzoo show attention_seq2seq` lists every hyperparameter.
# Run it with: rnnzoo train zoo_configs/attention_seq2seq.yaml
model: attention_seq2seq

# A public data set, downloaded once. For your own files, use `train:`, `dev:` and `test:`.
data: sigmorphon2021_g2p

# These suit its 8,000 words. Leave one out, and it follows your data.
embedding_dim: 100    # Width of a token's vector.
units: 128            # Width of the state, in each direction.
num_layers: 2         # In the encoder, and in the decoder.
dropout: 0.3          # Raise it if the dev score falls while the loss does too.
learning_rate: 0.004  # The peak of the cycle.
cell: lstm            # Or rnn, gru.
bidirectional: true   # Whether the encoder reads both ways.
attention: luong      # Or bahdanau.
input_feeding: false  # true feeds each attention output to the next step, and is slower.
monotonic: false      # true favours reading on in order, which helps with few words.
beam_size: 5          # 1 is greedy search.
