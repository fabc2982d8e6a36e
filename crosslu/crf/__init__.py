"""The feature CRF: objective, optimiser, estimators and the CRFsuite bridge."""
