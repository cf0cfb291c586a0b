"""`cilner bench audit`: simulated audits of fully labelled corpora, against the truth."""
