"""Starting from a model that someone already has, and has none of the training data of."""
