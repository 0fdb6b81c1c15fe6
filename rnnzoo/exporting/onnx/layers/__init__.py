"""Each type of layer in ONNX's operators. `table` lists them."""
