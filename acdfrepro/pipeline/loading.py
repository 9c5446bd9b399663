"""Opening a saved machine, with the code that its encoder needs."""

from dataclasses import replace
from typing import Any

from acdfrepro.core.base import InputError, require
from acdfrepro.core.encoder import Encoder, missing_encoder
from acdfrepro.core.machine import Machine
from acdfrepro.core.plugins import imported
from acdfrepro.core.saved_network import SavedNetwork
from acdfrepro.deep.saved import NeuralEncoder
from acdfrepro.io.files import PathLike
from acdfrepro.io.machines import read_machine


def load_machine(path: PathLike, *, network: Any = None, encoder: Encoder | str | None = None) -> Machine:
    """Read a saved machine, given its file or the folder that `learn --out` wrote.

    If it was learned with a `network` of your own, give that again to encode frames. The saved weights go into a copy.
    If your own learner made its `encoder` of frames, give that again, as the function or as its `module:function`.
    """
    machine = read_machine(path)
    rule = machine.encoder and machine.encoder.learned
    is_wanted = isinstance(rule, SavedNetwork) and rule.is_own
    require(network is None or is_wanted, f"{path} was not learned with a network of your own, so it takes none")
    if encoder is not None:
        if rule is not missing_encoder:
            raise InputError(f"{path} has no place for an encoder of your own; if it should, learn and save it again")
        rule = imported(encoder, "encoder") if isinstance(encoder, str) else encoder
        require(callable(rule), f"an encoder must be a function, not {type(rule).__name__}")
    elif isinstance(rule, SavedNetwork):
        rule = NeuralEncoder(rule.weights, rule.shape, rule.is_own, network)
    return replace(machine, encoder=replace(machine.encoder, learned=rule)) if machine.encoder and rule else machine
