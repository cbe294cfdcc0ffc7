"""Why runs that agree may show nothing, and why runs that differ may show no fault."""
