# Stacked bidirectional LSTM, for classification or tagging. `rnnzoo show stacked_bilstm` lists every hyperparameter.
# Run it with: rnnzoo train zoo_configs/stacked_bilstm.yaml
model: stacked_bilstm

# A public data set, downloaded once. For your own files, use `train:`, `dev:` and `test:`.
data: banking77

embedding_dim: 100     # Size of a token's embedding.
units: 128             # Size of the hidden state, in each direction.
num_layers: 2          # 2 to 4 is the usual range.
stacking: interleaved  # interleaved: a layer reads both directions below. separate: only its own.
pooling: max           # Or mean, last, attention. Leave it out for tagging.
dropout: 0.4           # Raise it if the model overfits.
learning_rate: 0.004   # The peak rate, reached after warm-up.
