"""Teach a language model to search, reward it for proofs, and measure how far it then gets.

python examples/post_training.py HuggingFaceTB/SmolLM2-135M-Instruct --out tuned
"""

import argparse

import torch
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

import sorites

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model")
parser.add_argument("--out", default="tuned")
parser.add_argument("--steps", type=int, default=300, help="of each of the two stages")
parser.add_argument("--batch", type=int, default=16, help="a multiple of 4")
parser.add_argument("--max-tokens", type=int, default=512, help="of a reply")
parser.add_argument("--recent", type=int, default=64, help="rewards that decide the next length")
parser.add_argument("--budget", type=int, default=200, help="questions for the measurement")
args = parser.parse_args()
shared = {
    "output_dir": args.out,
    "max_steps": args.steps,
    "per_device_train_batch_size": args.batch,
    "bf16": torch.cuda.is_available(),
    "use_cpu": not torch.cuda.is_available(),
    "save_strategy": "no",
}

# First, imitate searches for proofs of 1 to 3 steps.
short = sorites.stream(args.batch, length=range(1, 4), seed=0)
imitation = SFTTrainer(
    args.model,
    SFTConfig(**shared, learning_rate=1e-4, max_length=None),
    train_dataset=sorites.as_dataset(short, teach="search"),
)
imitation.train()
imitation.save_model()

# Then reward proofs and refutations, at lengths that follow the reward. Four replies are sampled
# for each question.
curriculum = sorites.Curriculum(start=3, recent=args.recent)
growing = sorites.stream(args.batch // 4, length=curriculum, seed=1)
reinforcement = GRPOTrainer(
    args.out,
    curriculum.reward,
    GRPOConfig(
        **shared, num_generations=4, max_completion_length=args.max_tokens, shuffle_dataset=False
    ),
    train_dataset=sorites.as_dataset(growing),
)
reinforcement.train()
reinforcement.save_model()
print(f"Training ended at proofs of {curriculum.level} steps.")

tuned = f"hf:{args.out}(max_tokens={args.max_tokens},stop_early=false)"
print(sorites.reach(tuned, budget=args.budget, out=f"{args.out}/reach"))
