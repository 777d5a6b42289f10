"""The torch side of Hugging Face detectors, needed only until they are compiled."""

import torch
from torch import Tensor, nn
from transformers import AutoImageProcessor, AutoModelForObjectDetection
from transformers.utils.logging import disable_progress_bar

from streamreid.core.errors import ModelError, first_line


class PersonTransformer(nn.Module):
    """Gives each query's box (N, queries, 4), as centre and size, and person score (N, queries)."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, name: str) -> None:
        super().__init__()
        disable_progress_bar()
        try:
            processor = AutoImageProcessor.from_pretrained(name)
            self.model = AutoModelForObjectDetection.from_pretrained(name)
        except (OSError, ValueError) as error:
            raise ModelError(f"hf:{name}: cannot load it: {first_line(error)}") from error
        labels = {label.lower(): index for index, label in self.model.config.id2label.items()}
        if "person" not in labels:
            raise ModelError(f"hf:{name}: has no class named person")
        self.person = labels["person"]
        mean, deviation = (0.0,) * 3, (1.0,) * 3
        if processor.do_normalize:
            mean, deviation = processor.image_mean, processor.image_std
        self.register_buffer("mean", 255 * torch.tensor(mean).view(1, 3, 1, 1))
        self.register_buffer("deviation", 255 * torch.tensor(deviation).view(1, 3, 1, 1))

    def forward(self, pictures_rgb: Tensor) -> tuple[Tensor, Tensor]:
        output = self.model(pixel_values=(pictures_rgb - self.mean) / self.deviation)
        if output.logits.shape[-1] > self.model.config.num_labels:
            # DETR's softmax, with its "no object" class, is far surer of a poor box than a
            # sigmoid head is. The power brings it to the scale that the tracker expects.
            return output.pred_boxes, output.logits.softmax(-1)[..., self.person] ** 6
        return output.pred_boxes, output.logits[..., self.person].sigmoid()
