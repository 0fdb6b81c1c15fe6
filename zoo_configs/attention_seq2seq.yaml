# Encoder-decoder with attention. `rnnzoo show attention_seq2seq` lists every hyperparameter.
# Run it with: rnnzoo train zoo_configs/attention_seq2seq.yaml
model: attention_seq2seq

# A public data set, downloaded once. For your own files, use `train:`, `dev:` and `test:`.
data: sigmorphon2021_g2p

# These values suit that data set's 8,000 words. Leave one out to get a default that suits your data.
embedding_dim: 100    # Size of a token's embedding.
units: 128            # Size of the hidden state, in each direction.
num_layers: 2         # In the encoder, and in the decoder.
dropout: 0.3          # Raise it if the model overfits.
learning_rate: 0.004  # The peak rate, reached after warm-up.
cell: lstm            # Or rnn, gru, mingru, slstm.
bidirectional: true   # Whether the encoder reads in both directions.
attention: luong      # Or bahdanau.
input_feeding: false  # true feeds each attention output to the next step, and is slower.
monotonic: false      # true favours left-to-right attention, which helps on small data sets.
beam_size: 5          # 1 is greedy search.
