"""`transform-interpreter`: a script is vetted, and then run one transform op a step."""
