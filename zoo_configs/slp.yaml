# No hidden layer, for classification. `rnnzoo show slp` lists every hyperparameter.
# Run it with: rnnzoo train zoo_configs/slp.yaml
model: slp

# A public data set, downloaded once. For your own files, use `train:`, `dev:` and `test:`.
data: banking77

embedding_dim: 100    # Size of a token's embedding.
pooling: mean         # Or max, attention, or concat with sequence_length.
dropout: 0.0          # Raise it if the model overfits.
learning_rate: 0.004  # The peak rate, reached after warm-up.
