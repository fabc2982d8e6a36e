"""One module per family of corpus formats, each with its readers and writers."""
