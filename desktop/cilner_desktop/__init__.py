"""The cilner window. Importing this package loads no Qt."""
