"""The formats of INCEpTION and of PubTator, which are neither records nor columns of tags."""
