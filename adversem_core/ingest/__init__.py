"""Reading a dataset into claims, so that each of its rows is either used or set aside with a reason."""
