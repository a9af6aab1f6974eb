"""The model interface, the baselines and the built-in learners."""
