"""Running a model on this machine: devices, memory, precision and the cache."""
