"""Files of benchmarks in which each question has a knowledge base of its own."""
