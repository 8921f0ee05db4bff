//! Compiles the psyforge kernel IR with LLVM.
