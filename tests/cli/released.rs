//! Tests of released.
