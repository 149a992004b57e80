"""Scripts that the lessons copy, edit and run. They need only the standard library, and nothing imports them."""
