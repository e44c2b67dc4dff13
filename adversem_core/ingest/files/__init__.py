"""From a dataset's name or address to tables of rows, before anything is known of their meaning."""
