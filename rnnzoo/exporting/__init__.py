"""Models for serving: ONNX and TensorFlow's SavedModel."""
