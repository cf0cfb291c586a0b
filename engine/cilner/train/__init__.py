"""The update's learning. It takes plain data, and needs only torch, transformers and numpy."""
