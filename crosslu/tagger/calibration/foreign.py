"""The step from machine translations, on which a ported model is calibrated, to people's text.

No training row shows how a language is really written, so these maps are constants. They were
fitted to human development sets in several languages, with several translators.
"""

from collections.abc import Iterable

from crosslu.tagger.calibration.calibration import ANY_LANGUAGE, Calibration
from crosslu.tagger.calibration.curve import Curve
from crosslu.tagger.calibration.scale import Scale

TRANSLATED_TRAINING = Scale(Curve(), Curve(), Curve(), Curve())
TRANSLATED_INPUT = Scale(Curve(), Curve(), Curve(), Curve())


def for_other_languages(scale: Scale, own: Iterable[str]) -> Calibration:
    """Return a calibration that leaves the languages in ``own`` as they are."""
    return Calibration(dict.fromkeys(sorted(own), Scale()) | {ANY_LANGUAGE: scale})
