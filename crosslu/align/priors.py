"""What a ``LexicalAligner`` believes before it has seen any text."""

from dataclasses import dataclass

from crosslu.core.parameters import check_number
from crosslu.persist.registry import register


@register("AlignmentPriors")
@dataclass(frozen=True)
class AlignmentPriors:
    """A fitted aligner keeps its own, since they decide its links.

    Attributes
    ----------
    stem : int
        The letters of a word that stand for it where it is rare.
    weight : float
        How many sightings of a word the evidence of its stem and spelling is worth.
    novelty : float
        How readily a known word translates to one that is new.
    cognate : float
        The likeness from which two spellings speak for a link.
    unaligned : float
        The odds that a token comes from no token of the other side.
    familiar : float or None
        The sightings from which two words must be linked on their own merit, whatever their
        places. With ``None``, word order always counts.
    doubt : float
        The share of the expected word order that stays, beside the one that is learned.
    """

    stem: int = 4
    weight: float = 1.0
    novelty: float = 0.3
    cognate: float = 0.5
    unaligned: float = 0.1
    familiar: float | None = 1.0
    doubt: float = 0.1

    def __post_init__(self) -> None:
        check_number("cognate", self.cognate, 0, 0.99)
        for name in ("stem", "weight", "novelty", "unaligned"):
            check_number(name, getattr(self, name), 0.001)


FORMAT_1 = AlignmentPriors(4, 1.0, 0.3, 0.5, 0.1, None, 0.3)
"""For a model from a file of format 1, which may have left its aligners to be learned later."""
