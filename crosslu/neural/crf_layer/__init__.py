"""The CRF as a PyTorch layer."""
