"""The methods that tag words: paper 1's, and the baselines of both papers but SpanKL."""
