# Separate forward and backward LSTM stacks with a CRF, for tagging. `rnnzoo show stacked_bilstm_crf` lists every hyperparameter.
# Run it with: rnnzoo train zoo_configs/stacked_bilstm_crf.yaml
model: stacked_bilstm_crf

# A public data set, downloaded once. For your own files, use `train:`, `dev:` and `test:`.
data: ncbi_disease

embedding_dim: 100    # Size of a token's embedding.
units: 128            # Size of the hidden state, in each direction.
num_layers: 2         # 2 to 4 is the usual range.
stacking: separate    # interleaved: a layer reads both directions below. separate: only its own.
dropout: 0.4          # Raise it if the model overfits.
learning_rate: 0.006  # The peak rate, reached after warm-up.
constraints: true     # Only sequences that are legal in the tag scheme.
