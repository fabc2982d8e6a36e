"""The CRF as a PyTorch layer."""

from crosslu.utils.optional import require

require("torch", "CRFLayer")
