# Separate forward and backward LSTM towers with a CRF, for tagging. `rnnzoo show stacked_bilstm_crf` lists every hyperparameter.
# Run it with: rnnzoo train zoo_configs/stacked_bilstm_crf.yaml
model: stacked_bilstm_crf

# A public data set, downloaded once. For your own files, use `train:`, `dev:` and `test:`.
data: ncbi_disease

embedding_dim: 100    # Width of a token's vector.
units: 128            # Width of the state, in each direction.
num_layers: 2         # 2 to 4 is the usual range.
stacking: separate    # interleaved: a layer reads both directions below. separate: only its own.
dropout: 0.4          # Raise it if the dev score falls while the loss does too.
learning_rate: 0.006  # The peak of the cycle.
constraints: true     # Only sequences that are legal in the tag scheme.
