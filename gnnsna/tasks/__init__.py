"""What is learned: the loss, the validation figures and the final scores."""
