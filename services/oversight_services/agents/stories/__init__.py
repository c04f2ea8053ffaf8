"""Ways to write on tasks where a language model is the trusted writer."""
