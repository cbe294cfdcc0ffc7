"""xDSL's view of the ops that our rules rewrite. Only workers import this, as xDSL loads slowly."""
