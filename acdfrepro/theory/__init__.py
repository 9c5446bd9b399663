"""Exact analysis of a model, with no sampling."""

from acdfrepro.graphs import cyclic_classes
from acdfrepro.theory.graph import diameter, period, witness, witness_distance, witness_distances
from acdfrepro.theory.horizon import least_K, minimal_representations
from acdfrepro.theory.population import Population
from acdfrepro.theory.validity import check_encoder

__all__ = [
    "Population",
    "check_encoder",
    "cyclic_classes",
    "diameter",
    "least_K",
    "minimal_representations",
    "period",
    "witness",
    "witness_distance",
    "witness_distances",
]
