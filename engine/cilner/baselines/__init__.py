"""The published methods, one module each. Paper 1 is `learning_o`, and paper 2 is `skd`."""
