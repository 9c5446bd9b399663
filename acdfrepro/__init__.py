"""An independent reproduction of "Multistep Inverse Is Not All You Need" (Levine, Stone and Zhang, 2024).

The public names are those of `__init__.pyi`. Each loads on first use, so the command line starts at once.
"""

import lazy_loader

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
