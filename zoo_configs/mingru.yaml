# Minimal GRU, for classification or tagging. `rnnzoo show mingru` lists every hyperparameter.
# Run it with: rnnzoo train zoo_configs/mingru.yaml
model: mingru

# A public data set, downloaded once. For your own files, use `train:`, `dev:` and `test:`.
data: banking77

embedding_dim: 100    # Size of a token's embedding.
units: 128            # Size of the hidden state, in each direction.
bidirectional: false  # true reads the text in both directions.
num_layers: 1         # Number of stacked layers.
pooling: max          # Or mean, last, attention. Leave it out for tagging.
dropout: 0.4          # Raise it if the model overfits.
learning_rate: 0.004  # The peak rate, reached after warm-up.
