"""The ML backend: the web service that Label Studio calls for predictions and with its events."""
