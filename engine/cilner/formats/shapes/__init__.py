"""The shapes that a JSON record takes, one module for each family of tools."""
