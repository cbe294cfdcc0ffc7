"""Run a bundle on a device. This needs only NumPy and the device's binding."""
