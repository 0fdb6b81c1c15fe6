# Dense layers over the tokens' vectors, for classification. `rnnzoo show mlp` lists every hyperparameter.
# Run it with: rnnzoo train zoo_configs/mlp.yaml
model: mlp

# A public data set, downloaded once. For your own files, use `train:`, `dev:` and `test:`.
data: banking77

embedding_dim: 100    # Size of a token's embedding.
units: 256            # Size of a hidden layer.
num_layers: 1         # Hidden layers.
activation: relu      # Or sigmoid, tanh, leaky_relu, prelu, elu.
pooling: mean         # Or max, attention, or concat with sequence_length.
dropout: 0.4          # Raise it if the model overfits.
learning_rate: 0.004  # The peak rate, reached after warm-up.
