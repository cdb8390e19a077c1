from .channels import channel_image, connectivity, variogram
from .fluvial import channel_bodies
from .karhunen_loeve import KarhunenLoeve
from .kernel_pca import KernelPCA, require_few_enough
from .quilting import quilt
from .stacks import BLOCK_VALUES, squared_distances

__all__ = [
    "BLOCK_VALUES",
    "KarhunenLoeve",
    "KernelPCA",
    "channel_bodies",
    "channel_image",
    "connectivity",
    "quilt",
    "require_few_enough",
    "squared_distances",
    "variogram",
]
