"""From the words of a slot to a value that a back end can use."""
