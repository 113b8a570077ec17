"""Output for people. Renderers read a `Solution`, and never do algebra."""
