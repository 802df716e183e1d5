"""Frame sampling, cropping and augmentation."""
