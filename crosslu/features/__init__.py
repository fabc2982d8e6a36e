"""Utterances to sparse token features."""
