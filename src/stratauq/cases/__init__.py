"""The book's experiments and studies: the inputs, the model and the claims of each."""
