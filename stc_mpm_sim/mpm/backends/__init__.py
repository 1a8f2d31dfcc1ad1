"""What differs between devices: the CPU's and CUDA's loops over particles, and the CPU's threads."""
