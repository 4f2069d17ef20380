# The task's loss L alone.
name: baseline
