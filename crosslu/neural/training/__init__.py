"""The loss and the training loop of both neural taggers."""
