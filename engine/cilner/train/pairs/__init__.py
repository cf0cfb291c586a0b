"""The methods that score pairs of words: paper 2's SKD-NER, and SpanKL, on which it builds."""
