"""A fine-tuned pretrained encoder with a CRF."""
