"""The CharCNN-BLSTM-CRF of Li et al. 2018."""
