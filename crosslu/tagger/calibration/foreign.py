"""The step from machine translations, on which a ported model is calibrated, to people's text.

No training row shows how a language is really written, so these maps are constants. They were
fitted to human development sets in several languages, with several translators.
"""

from collections.abc import Iterable

from crosslu.tagger.calibration.calibration import ANY_LANGUAGE, Calibration
from crosslu.tagger.calibration.curve import Curve
from crosslu.tagger.calibration.scale import Scale

TRANSLATED_TRAINING = Scale(
    Curve(0.9, -0.1), Curve(0.82, -0.1), Curve(0.9, -0.1), Curve(0.75, 0.95)
)
TRANSLATED_INPUT = Scale(Curve(0.95, 0.0), Curve(0.65, 0.0), Curve(0.8, 0.0), Curve(0.8, 0.75))


def for_other_languages(scale: Scale, own: Iterable[str]) -> Calibration:
    """Return a calibration that leaves the languages in ``own`` as they are."""
    return Calibration(dict.fromkeys(sorted(own), Scale()) | {ANY_LANGUAGE: scale})
