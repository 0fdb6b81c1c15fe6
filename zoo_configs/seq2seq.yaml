# Encoder-decoder. `rnnzoo show seq2seq` lists every hyperparameter.
# Run it with: rnnzoo train zoo_configs/seq2seq.yaml
model: seq2seq

# A public data set, downloaded once. For your own files, use `train:`, `dev:` and `test:`.
data: tatoeba_cmn

# These suit its 29,000 sentences. Leave one out, and it follows your data.
embedding_dim: 200    # Width of a token's vector.
units: 384            # Width of the state, in each direction.
num_layers: 1         # In the encoder, and in the decoder.
dropout: 0.25         # Raise it if the dev score falls while the loss does too.
learning_rate: 0.004  # The peak of the cycle.
cell: gru             # Or rnn, lstm. Without attention, a GRU learns much sooner.
bidirectional: true   # Whether the encoder reads both ways.
beam_size: 5          # 1 is greedy search.
