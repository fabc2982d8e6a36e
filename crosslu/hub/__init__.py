"""Pretrained models and their word pieces."""
