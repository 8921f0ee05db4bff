//! The devices that run psyforge kernels.
