"""What is learned: the batches, the readout, the loss and the scores."""
