"""Fine-tuning a model on a site's own tracklets, with no labels."""
