# Encoder-decoder. `rnnzoo show seq2seq` lists every hyperparameter.
# Run it with: rnnzoo train zoo_configs/seq2seq.yaml
model: seq2seq

# A public data set, downloaded once. For your own files, use `train:`, `dev:` and `test:`.
data: tatoeba_cmn

# These values suit that data set's 29,000 sentences. Leave one out to get a default that suits your data.
embedding_dim: 200    # Size of a token's embedding.
units: 384            # Size of the hidden state, in each direction.
num_layers: 1         # In the encoder, and in the decoder.
dropout: 0.25         # Raise it if the model overfits.
learning_rate: 0.004  # The peak rate, reached after warm-up.
cell: gru             # Or rnn, lstm, mingru, slstm. Without attention, a GRU learns much sooner.
bidirectional: true   # Whether the encoder reads in both directions.
beam_size: 5          # 1 is greedy search.
