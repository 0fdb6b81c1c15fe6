"""Support for the models: backends, packing, id checks, the optimizer and the training step."""

import keras  # noqa: F401 (See `rnnzoo._register_with_keras`.)
