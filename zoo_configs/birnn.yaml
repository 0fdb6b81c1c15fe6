# Bidirectional vanilla RNN, for classification or tagging. `rnnzoo show birnn` lists every hyperparameter.
# Run it with: rnnzoo train zoo_configs/birnn.yaml
model: birnn

# A public data set, downloaded once. For your own files, use `train:`, `dev:` and `test:`.
data: banking77

embedding_dim: 100    # Size of a token's embedding.
units: 128            # Size of the hidden state, in each direction.
activation: tanh      # Or sigmoid, relu, leaky_relu, prelu, elu.
transition_layers: 1  # More than 1 makes the recurrent step an MLP.
pooling: max          # Or mean, last, attention. Leave it out for tagging.
dropout: 0.4          # Raise it if the model overfits.
learning_rate: 0.004  # The peak rate, reached after warm-up.
