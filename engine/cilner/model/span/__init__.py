"""The default model: a span classifier over the encoder, and streaming LDA of the types."""
