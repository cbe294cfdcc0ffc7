"""Whether a step changes what the program computes. `client` is the way in."""
