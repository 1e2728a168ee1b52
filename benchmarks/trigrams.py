"""A baseline for finding: the cosine of TF-IDF vectors of letter trigrams, with no cut-off."""

import heapq
import math
import re
from collections import Counter, defaultdict

from .retyping import plain


class Trigrams:
    def __init__(self, names):
        counts = {name: _trigrams(name) for name in names}
        holders = Counter(trigram for found in counts.values() for trigram in found)
        self._idf = {t: 1 + math.log((1 + len(counts)) / (1 + n)) for t, n in holders.items()}
        self._postings = defaultdict(list)
        for name, found in counts.items():
            weights = self._weights(found)
            length = math.hypot(*weights.values())
            for trigram, weight in weights.items():
                self._postings[trigram].append((name, weight / length))

    def best(self, text, count):
        scores = defaultdict(float)
        for trigram, weight in self._weights(_trigrams(text)).items():
            for name, theirs in self._postings[trigram]:
                scores[name] += weight * theirs
        return heapq.nlargest(count, scores, key=scores.get)

    def _weights(self, counts):
        return {t: count * self._idf[t] for t, count in counts.items() if t in self._idf}


def _trigrams(text):
    words = [f" {word} " for word in re.findall(r"[^\W_]+", plain(text))]
    return Counter(word[at : at + 3] for word in words for at in range(len(word) - 2))
