"""From a model's own probabilities to confidences that are as often right as they say."""
