# GRU, for classification or tagging. `rnnzoo show gru` lists every hyperparameter.
# Run it with: rnnzoo train zoo_configs/gru.yaml
model: gru

# A public data set, downloaded once. For your own files, use `train:`, `dev:` and `test:`.
data: banking77

embedding_dim: 100    # Width of a token's vector.
units: 128            # Width of the state, in each direction.
reset_after: false    # true lets cuDNN run it on a GPU.
pooling: max          # Or mean, last. Leave it out for tagging.
dropout: 0.4          # Raise it if the dev score falls while the loss does too.
learning_rate: 0.004  # The peak of the cycle.
