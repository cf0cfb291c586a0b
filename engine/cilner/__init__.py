"""Add entity types to an NER model by marking only the new ones."""
