"""The CharCNN-BLSTM-CRF of Li et al. 2018."""

from crosslu.utils.optional import require

require("torch", "BLSTMCRF")
