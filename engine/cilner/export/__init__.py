"""The spaCy component, and the pipeline that carries a version out of its project."""
