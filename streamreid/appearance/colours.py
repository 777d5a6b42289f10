"""A person's colours as a histogram, which keeps shades that a backbone learns to overlook."""

import torch
from torch import Tensor, nn
from torch.nn import functional

GRID_HW = (20, 10)
BANDS = 4  # from head to feet
DARK = 12.0  # added before the logarithm, so that noise in shadows has no hue
MID_GREY = 4.6  # the logarithm of a usual pixel
# From log RGB to lightness, red against green, and blue against yellow.
OPPONENTS = ((1 / 3, 1 / 3, 1 / 3), (1.0, -1.0, 0.0), (-0.5, -0.5, 1.0))
DISCOUNT = (0.7, 0.5, 0.5)  # of each one's mean over the crop, which is mostly the light's doing
BIN_WIDTHS = (0.35, 0.09, 0.09)
LIGHTNESS_BINS = (-1.2, -0.65, -0.1, 0.45, 1.0)
HUE_BINS = (-0.35, -0.12, 0.0, 0.12, 0.35)
VIVID_BINS = ((-0.1, 0.9, -0.5), (0.45, 0.0, -0.9), (-0.1, -0.4, 0.8))  # red, yellow and blue
COLUMN_WEIGHTS = (0.1, 0.1, 0.6, 0.6, 1.0, 1.0, 0.6, 0.6, 0.1, 0.1)  # the sides show background


class ColourFeatures(nn.Module):
    """Takes (N, 3, H, W) RGB in 0..255; gives (N, size) features whose mean square is 1.

    `mean` and `axes` are fitted in closed form, and gradients do not change them.
    """

    opponents: Tensor
    discount: Tensor
    centres: Tensor
    offsets: Tensor
    bands: Tensor
    mean: Tensor
    axes: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        widths = torch.tensor(BIN_WIDTHS)
        bins = map(torch.tensor, (LIGHTNESS_BINS, HUE_BINS, HUE_BINS))
        centres = torch.cat([torch.cartesian_prod(*bins), torch.tensor(VIVID_BINS)]) / widths
        band = torch.tensor(COLUMN_WEIGHTS).repeat(GRID_HW[0] // BANDS)
        constants = {
            "opponents": (torch.tensor(OPPONENTS) / widths[:, None])[..., None, None],
            "discount": torch.tensor(DISCOUNT)[:, None, None],
            "centres": centres[..., None, None],
            "offsets": -0.5 * centres.square().sum(dim=1),
            "bands": torch.block_diag(*[band / band.sum()] * BANDS),
        }
        for name, value in constants.items():
            self.register_buffer(name, value, persistent=False)
        self.register_buffer("mean", torch.zeros(BANDS * len(centres)))
        self.register_buffer("axes", torch.eye(len(self.mean), size))

    def histograms(self, crops_rgb: Tensor) -> Tensor:
        """The square roots of each band's soft histogram, side by side."""
        height, width = map(int, crops_rgb.shape[2:])
        if height % GRID_HW[0] or width % GRID_HW[1]:
            pixels = functional.adaptive_avg_pool2d(crops_rgb, GRID_HW)
        else:  # the same, and several times faster once compiled
            pixels = functional.avg_pool2d(crops_rgb, (height // GRID_HW[0], width // GRID_HW[1]))
        colours = functional.conv2d((pixels + DARK).log() - MID_GREY, self.opponents)
        colours = colours - self.discount * colours.mean(dim=(2, 3), keepdim=True)
        closeness = functional.conv2d(colours, self.centres, self.offsets)
        shares = closeness.permute(0, 2, 3, 1).flatten(1, 2).softmax(dim=2)
        return (self.bands @ shares).flatten(1).sqrt()

    def project(self, histograms: Tensor) -> Tensor:
        """The features of `histograms`."""
        projected = (histograms - self.mean) @ self.axes
        return functional.normalize(projected) * self.axes.shape[1] ** 0.5

    def forward(self, crops_rgb: Tensor) -> Tensor:
        with torch.autocast(crops_rgb.device.type, enabled=False):
            return self.project(self.histograms(crops_rgb))
