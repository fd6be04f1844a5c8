"""How detected changes are scored against known ones."""

from itertools import pairwise

import numpy as np


def matches(marks, found, margin):
    """Pairs of a mark and the nearest detection within the margin. Each is used at most once."""
    free, pairs = set(found), []
    for mark in sorted(marks):
        near = [index for index in free if abs(index - mark) <= margin]
        if near:
            best = min(near, key=lambda index: (abs(index - mark), index))
            free.remove(best)
            pairs.append((mark, best))
    return pairs


def f1(annotations, found):
    """The Turing Change Point Dataset's F1, with its margin of 5."""
    found, sets = {0, *found}, [{0, *marks} for marks in annotations]
    precision = len(matches(set().union(*sets), found, 5)) / len(found)
    recall = np.mean([len(matches(marks, found, 5)) / len(marks) for marks in sets])
    return 2 * precision * recall / (precision + recall)


def covering(annotations, found, length):
    """The length-weighted best Jaccard overlap with each annotator's segments."""

    def segments(cuts):
        return list(pairwise(sorted({0, *cuts, length})))

    def overlap(one, other):
        shared = min(one[1], other[1]) - max(one[0], other[0])
        return max(shared, 0) / (max(one[1], other[1]) - min(one[0], other[0]))

    ours = segments(found)
    return np.mean(
        [
            sum((b - a) * max(overlap((a, b), own) for own in ours) for a, b in segments(marks))
            / length
            for marks in annotations
        ]
    )
