"""`bracket`: the best that is known of a capacity, from both sides."""
