"""From times to rates and ratios."""
