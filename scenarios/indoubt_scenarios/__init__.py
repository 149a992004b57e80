"""The built-in scenarios. They use only the public API of `indoubt`, as a user's own pack does."""
