"""What spaCy tells us about a sentence, mended where we can and doubted where we cannot."""
