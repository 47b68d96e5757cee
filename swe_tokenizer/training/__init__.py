"""Train a vocabulary on your own text, and measure any vocabulary on any text."""

from .evaluation import Evaluation, evaluate
from .trainer import train_vocabulary

__all__ = ["Evaluation", "evaluate", "train_vocabulary"]
