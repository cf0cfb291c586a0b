"""Finding the entities of old types that lie unmarked in text checked only for new ones."""
