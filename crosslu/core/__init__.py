"""The values that all parts exchange, and the checks of them."""
