"""A trained model at work: the pipeline, its saved form, the ONNX runner and the HTTP server."""
