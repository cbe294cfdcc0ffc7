"""What `run` prints."""
