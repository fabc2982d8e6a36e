"""Word aligners and span projection."""
