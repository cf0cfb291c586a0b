"""What a version is made of, and how it turns texts into scored spans."""
