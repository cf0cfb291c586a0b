"""The project store: types, documents, and what people and models said about them."""
