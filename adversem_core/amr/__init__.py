"""From text to Abstract Meaning Representation and back."""
