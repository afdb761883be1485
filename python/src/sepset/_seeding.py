"""Seeding the generators that libraries use when they are given none."""

import random

import numpy as np


def seed_global_generators(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)
