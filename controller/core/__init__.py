"""The pure core: no I/O and no clock. The same lines run on NumPy in the daemon and under `jax.jit`.

Functions take the array namespace as `xp`. Tables are built once from the site file, on NumPy.
"""

from typing import Any, TypeAlias

Array: TypeAlias = Any  # a NumPy array or a JAX tracer
Namespace: TypeAlias = Any  # `numpy` or `jax.numpy`
