"""What the window knows and does, apart from how it looks. Nothing here is a widget."""
