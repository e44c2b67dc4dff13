"""The paper's experiments, and what it published of them."""
