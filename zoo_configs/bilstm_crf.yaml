# BiLSTM with a CRF, for tagging. `rnnzoo show bilstm_crf` lists every hyperparameter.
# Run it with: rnnzoo train zoo_configs/bilstm_crf.yaml
model: bilstm_crf

# A public data set, downloaded once. For your own files, use `train:`, `dev:` and `test:`.
data: ncbi_disease

embedding_dim: 100    # Width of a token's vector.
units: 128            # Width of the state, in each direction.
dropout: 0.4          # Raise it if the dev score falls while the loss does too.
learning_rate: 0.006  # The peak of the cycle.
constraints: true     # Only sequences that are legal in the tag scheme.
