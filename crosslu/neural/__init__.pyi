from .crf_layer.layer import Allowed as Allowed
from .crf_layer.layer import CRFLayer as CRFLayer
from .crf_layer.layer import bio_constraints as bio_constraints
