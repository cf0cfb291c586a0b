"""The families of model that only the published methods train."""
