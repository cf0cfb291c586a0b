"""`export --fast`: a version rebuilt for ONNX Runtime. Making one needs torch; running it, not."""
