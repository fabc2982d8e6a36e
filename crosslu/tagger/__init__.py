"""What all taggers share: the contract, decoding, inference and folds."""
