"""Label Studio, both ways: an ML backend that it calls, and a client that calls it."""
