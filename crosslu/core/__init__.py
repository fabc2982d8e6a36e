"""Values, tag schemes, tokenising and input checks."""
