"""Image sets, read in the layouts that their authors publish."""
