"""Questions about IR. `client` is the way in; the rest runs in workers."""
