//! Every test of the systems, as one binary.

mod saves;
