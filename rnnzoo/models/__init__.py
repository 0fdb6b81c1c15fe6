"""Each family's builder, the `keras.Model` subclasses, and the runner that serves them."""

import keras  # noqa: F401 (See `rnnzoo._register_with_keras`.)
