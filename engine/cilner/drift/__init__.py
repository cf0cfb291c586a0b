"""What an update did to the old types, and how well a version scores."""
