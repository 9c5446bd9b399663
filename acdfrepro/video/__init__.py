"""Learning the state from videos without actions (Misra et al., 2024, Appendix B).

Our copy of that text lost its formulas. Those here are derived from its prose, so constants may differ from print.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
