# Stacked LSTM, for classification or tagging. `rnnzoo show stacked_lstm` lists every hyperparameter.
# Run it with: rnnzoo train zoo_configs/stacked_lstm.yaml
model: stacked_lstm

# A public data set, downloaded once. For your own files, use `train:`, `dev:` and `test:`.
data: banking77

embedding_dim: 100    # Width of a token's vector.
units: 128            # Width of the state, in each direction.
num_layers: 2         # 2 to 4 is the usual range.
pooling: max          # Or mean, last. Leave it out for tagging.
dropout: 0.4          # Raise it if the dev score falls while the loss does too.
learning_rate: 0.004  # The peak of the cycle.
