from .layer import Allowed as Allowed
from .layer import CRFLayer as CRFLayer
from .layer import bio_constraints as bio_constraints
