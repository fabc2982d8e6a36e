"""Augmenters, which make new training rows."""
