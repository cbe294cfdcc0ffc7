"""Why an op did not fold. `client` is the way in."""
