"""Search for wrong rewrites, crashes and hangs. `client` is the way in."""
