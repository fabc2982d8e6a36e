"""Linear-chain maths on plain arrays.

A batch is ``scores[n_tokens, n_labels]``, with the tokens of all rows one after another, and
``offsets[n_rows + 1]``, where each row begins. A score of ``-inf`` forbids.
"""

from crosslu.chain.chain import Chain
from crosslu.chain.posterior import Posterior

__all__ = ["Chain", "Posterior"]
