"""The paper's MLP and RNN: tuned trainers for one KB, and a plain PyTorch reference."""
