"""The book's five experiments: the input space, the model and the claims of each."""
